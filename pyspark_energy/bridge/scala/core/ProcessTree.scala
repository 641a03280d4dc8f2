package org.apache.spark.energy

import java.lang.management.ManagementFactory

import scala.collection.mutable

/** CPU time of this JVM and its descendants. Spark's task metrics leave out Python's. */
private[energy] class ProcessTree {
  private var members = Map.empty[Int, Proc.Stat]
  private var listed = new java.util.HashSet[String]()
  private val gainedByPid = mutable.Map.empty[Int, Long]
  private var others = 0L
  private var jvm = 0L
  /** Set once a self-metering descendant was seen: its reaped time must not come back to us. */
  private var hadApart = false

  // `python job.py` starts the JVM, so there the Python driver is the parent, not a descendant.
  private val pythonDriver: Option[Int] =
    if (!sys.env.contains("_PYSPARK_DRIVER_CONN_INFO_PATH")) None
    else Proc.stat(Proc.ownPid).map(_.parent)
  private var pythonDriverMs = 0L

  def jvmMs: Long = jvm

  def hasDescendants: Boolean = members.size > 1

  def totalMs: Long = jvm + others + pythonDriverMs

  /** Each descendant's CPU time since the last call. */
  def takeGains(): Map[Int, Long] = {
    val gains = gainedByPid.toMap
    gainedByPid.clear()
    gains
  }

  /** `apart` are processes that meter themselves, like the executors of a local cluster. */
  def update(apart: Set[Int]): Unit = {
    val now = current(apart - Proc.ownPid)
    var reaped = 0L
    for ((pid, stat) <- now) {
      val before = members.get(pid).filter(_.startTick == stat.startTick)
      val gained = stat.ownMs - before.fold(0L)(_.ownMs)
      reaped += stat.reapedMs - before.fold(0L)(_.reapedMs)
      if (pid != Proc.ownPid && gained > 0) {
        others += gained
        gainedByPid(pid) = gainedByPid.getOrElse(pid, 0L) + gained
      }
    }
    // A reaped child's whole life reappears in its parent; only the part not yet seen is new.
    val seen = members.collect { case (pid, s) if !now.contains(pid) => s.ownMs + s.reapedMs }.sum
    if (!hadApart) others += math.max(0L, reaped - seen)
    members = now
    jvm = math.max(jvm, now.get(Proc.ownPid).fold(jvmMsWithoutProc)(_.ownMs))
    for (pid <- pythonDriver; stat <- Proc.stat(pid)) {
      pythonDriverMs = math.max(pythonDriverMs, stat.ownMs)
    }
  }

  /** Reads only known members and processes that are new since the last call. */
  private def current(apart: Set[Int]): Map[Int, Proc.Stat] = {
    val candidates = mutable.Set(Proc.ownPid) ++= members.keys
    val present = new java.util.HashSet[String]()
    for (name <- Proc.names("/proc") if Character.isDigit(name.charAt(0))) {
      present.add(name)
      if (!listed.contains(name)) candidates += name.toInt
    }
    listed = present
    val stats = candidates.iterator.flatMap(pid => Proc.stat(pid).map(pid -> _).iterator).toMap
    def inTree(pid: Int, depth: Int): Boolean = pid == Proc.ownPid ||
      depth < 64 && stats.get(pid).exists { stat =>
        val descends = inTree(stat.parent, depth + 1)
        if (descends && apart(pid)) hadApart = true
        descends && !apart(pid)
      }
    stats.filter { case (pid, _) => inTree(pid, 0) }
  }

  private def jvmMsWithoutProc: Long = ManagementFactory.getOperatingSystemMXBean match {
    case bean: com.sun.management.OperatingSystemMXBean => bean.getProcessCpuTime / 1000000
    case _ => 0L
  }
}
