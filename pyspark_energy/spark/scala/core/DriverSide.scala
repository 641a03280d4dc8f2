package org.apache.spark.energy

import java.nio.file.{Files, Paths, StandardOpenOption}
import java.util.concurrent.ConcurrentHashMap

import com.fasterxml.jackson.databind.node.ObjectNode

import org.apache.spark.{ExecutorLostFailure, SparkContext}
import org.apache.spark.scheduler.{SparkListener, SparkListenerExecutorRemoved, SparkListenerTaskEnd}

/** Takes the executors' messages, and passes them to the event log and the controller. */
private[energy] class DriverSide(sc: SparkContext) {
  private val Queue = "energy"
  private val MaxWarnings = 200
  private val GoodbyeWaitMs = 300L

  val settings = new Settings(sc.conf)
  private val ownLog = settings.logFolder.filter(_ => !sc.isEventLogEnabled).map(new OwnEventLog(sc, _))
  OwnEventLog.latest = ownLog
  private val recorder = new Recorder(sc)
  private val executors = new LiveExecutors()
  private val host = sc.conf.get("spark.driver.host")
  private val loggedTopics = ConcurrentHashMap.newKeySet[String]()
  private val recordedWarnings = ConcurrentHashMap.newKeySet[(String, String)]()

  private val controller = if (settings.cappingMode == "observe") None
    else Some(linkTo(Role.Capping))
  private val caps = controller.map(link => new CapEndpoint(sc.env.rpcEnv, link.capsFor))
  private var parts = List.empty[Part]

  // In local mode the driver is the executor, and that side of the plugin samples it.
  private val sampler = if (sc.isLocal) None
    else Some(new Sampler(sc.conf, Subject(SparkContext.DRIVER_IDENTIFIER, host, 0, Nil), receive))

  private object Listener extends SparkListener {
    override def onTaskEnd(event: SparkListenerTaskEnd): Unit = {
      executors.worked(event.taskInfo.executorId, event.taskInfo.finishTime)
      event.reason match {
        case lost: ExecutorLostFailure => warn("lost", s"Executor ${lost.execId} on " +
          s"${event.taskInfo.host} was lost. Its energy after its last sample is an estimate.")
        case _ =>
      }
    }

    override def onExecutorRemoved(event: SparkListenerExecutorRemoved): Unit =
      executors.remove(event.executorId)
  }

  def start(): Unit = {
    ownLog.foreach(sc.listenerBus.addToEventLogQueue)
    Guard("tune the job")(Tuning(sc.conf).foreach(recorder.add))
    recorder.start()
    sc.listenerBus.addToQueue(Listener, Queue)
    settings.problems.foreach(problem => warn(problem, problem))
    if (!sc.isEventLogEnabled && ownLog.isEmpty) {
      warn("log", "spark.eventLog.enabled is false, so no energy is recorded. Set it to true.")
    }
    for (link <- controller; endpoint <- caps) {
      endpoint.open()
      link.onTable = () => endpoint.answer()
      feed(link)
    }
    sampler.foreach(_.start())
  }

  def linkTo(role: Role): ControllerLink =
    new ControllerLink(role, sc.conf, settings, recorder.add, warn(role.table, _))

  /** Starts the link's controller, and tells it of every stage and task. */
  def feed(link: ControllerLink): Unit = {
    link.start()
    val withSizes = controller.contains(link) && sc.conf.contains("spark.energy.capping.profile")
    sc.listenerBus.addToQueue(new TaskFeed(sc, Queue, link.send, withSizes), Queue)
  }

  /** `hand` takes the name of each part that has work to do on executors, and its text for them. */
  def startParts(hand: (String, String) => Unit): Unit =
    for (name <- Parts.Names if Parts.isOn(sc.conf, name)) Guard(s"start the $name part") {
      Parts.load(name) match {
        case Left(why) => warn(name, s"${Parts.setting(name)} has no effect: $why")
        case Right(part) =>
          Jars.sendIfSubmitted(sc, part.getClass)
          parts ::= part
          part.startDriver(sc, this).foreach(hand(name, _))
      }
    }

  def receive(message: ObjectNode): Unit = synchronized {
    val executor = message.path("executor").asText
    message.path("type").asText match {
      case "host" =>
        executors.add(executor)
        recorder.add(new EnergyHost().of(message))
        controller.foreach(_.send(message))
      case "sample" =>
        message.put("time", executors.sampled(executor, message.path("time").asLong))
        val last = message.remove("last") != null
        controller.foreach(_.send(message))
        message.remove("type")
        recorder.addSample(message)
        if (last) executors.remove(executor)
      case _ => record(message.remove("topic").asText, message)
    }
  }

  def record(event: EnergyEvent): Unit = recorder.add(event)

  def warn(topic: String, text: String): Unit = record(
    topic,
    Json.obj().put("executor", SparkContext.DRIVER_IDENTIFIER).put("host", host).put("message", text))

  /** The terminal gets one line for each topic; the event log gets one for each host. */
  private def record(topic: String, warning: ObjectNode): Unit =
    if (recordedWarnings.size < MaxWarnings && recordedWarnings.add((topic, warning.path("host").asText))) {
      if (loggedTopics.add(topic)) Guard.log.warn(warning.path("message").asText)
      recorder.add(new EnergyWarning().of(warning))
    }

  /** Tells `pyspark-energy submit` which log is this application's. */
  def writeReceipt(appId: String): Unit =
    for {
      dir <- ownLog.fold(sc.eventLogDir)(_.announce())
      name <- settings.receipt
      path = Paths.get(name) if Files.exists(path)
    } {
      val line = Json.line(Json.obj().put("id", appId).put("folder", dir.toString))
      Files.write(path, line, StandardOpenOption.APPEND)
    }

  def flush(): Unit = {
    sc.listenerBus.waitUntilEmpty()
    waitFor(2 * settings.intervalMs)(executors.samplesCoverTasks)
    recorder.flush()
    sc.listenerBus.waitUntilEmpty()
  }

  def stop(): Unit = try {
    sampler.foreach(_.stop())
    waitFor(GoodbyeWaitMs)(executors.isEmpty)
    waitFor(3 * GoodbyeWaitMs)(executors.samplesCoverTasks)
    controller.foreach(_.stop())
    caps.foreach(_.close())
    parts.foreach(_.stop())
  } finally recorder.stop()

  private def waitFor(limitMs: Long)(done: => Boolean): Unit = {
    val deadlineNs = System.nanoTime() + limitMs * 1000000
    while (!done && System.nanoTime() - deadlineNs < 0) Thread.sleep(5)
  }
}
