package org.apache.spark.energy

import java.util.{HashMap, Map => JMap}

import org.apache.spark.{SparkContext, TaskFailedReason}
import org.apache.spark.api.plugin.{DriverPlugin, ExecutorPlugin, PluginContext, SparkPlugin}
import org.apache.spark.util.Utils

/**
 * The entry point named in `spark.plugins`.
 *
 * Every call from Spark is guarded here: an exception in a driver plugin stops the application,
 * and one in an executor plugin relaunches the executor for ever.
 */
class EnergyPlugin extends SparkPlugin {
  override def driverPlugin(): DriverPlugin = new DriverPlugin {
    @volatile private var side: Option[DriverSide] = None

    override def init(sc: SparkContext, context: PluginContext): JMap[String, String] = {
      Guard("send the plugins' jars to executors") {
        for (name <- sc.conf.get("spark.plugins", "").split(",").map(_.trim)
            if name.startsWith("org.apache.spark.energy.")) {
          Jars.sendIfSubmitted(sc, Utils.classForName[AnyRef](name))
        }
      }
      Guard("start metering") {
        side = Some(new DriverSide(sc))
        EnergyPlugin.running = side
        side.foreach(_.start())
      }
      val handed = new HashMap[String, String]()
      handed.put(EnergyPlugin.DriverIsUp, side.isDefined.toString)
      side.foreach(_.startParts(handed.put(_, _)))
      handed
    }

    override def registerMetrics(appId: String, context: PluginContext): Unit =
      Guard("note the event log's place")(side.foreach(_.writeReceipt(appId)))

    override def receive(message: Any): AnyRef = {
      Guard("record a sample")(side.foreach(_.receive(Json.parse(message.toString))))
      null
    }

    override def shutdown(): Unit = {
      EnergyPlugin.running = None
      Guard("record the last samples")(side.foreach(_.stop()))
    }
  }

  override def executorPlugin(): ExecutorPlugin = new ExecutorPlugin {
    @volatile private var sampler: Option[Sampler] = None
    @volatile private var last: Option[LastReport] = None

    override def init(context: PluginContext, extra: JMap[String, String]): Unit = {
      Guard("start metering on this executor") {
        if (extra.get(EnergyPlugin.DriverIsUp) == "true") {
          sampler = Some(Sampler.forExecutor(context))
          last = sampler.map(it => new LastReport(context, "take the last sample")(it.stop()))
          sampler.foreach(_.start())
        }
      }
      for (name <- Parts.Names if extra.containsKey(name)) Guard(s"start the $name part") {
        Parts.load(name).fold(
          why => Guard.log.warn(s"${Parts.setting(name)} has no effect here: $why"),
          _.startExecutor(extra.get(name)))
      }
    }

    override def onTaskStart(): Unit = Guard("note a task")(sampler.foreach(_.taskStarted()))

    override def onTaskSucceeded(): Unit = Guard("note a task")(sampler.foreach(_.taskEnded()))

    override def onTaskFailed(reason: TaskFailedReason): Unit = onTaskSucceeded()

    override def shutdown(): Unit = last.foreach(_.send())
  }
}

object EnergyPlugin {
  private val DriverIsUp = "driverIsUp"

  @volatile private[energy] var running: Option[DriverSide] = None

  /** Returns once the event log holds samples for all finished tasks. False if not metering. */
  def flush(): Boolean = {
    val side = running
    side.foreach(_.flush())
    side.isDefined
  }
}
