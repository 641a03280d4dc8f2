"""The JVM bridge: its Scala sources, their build, and the Spark settings that switch it on."""
