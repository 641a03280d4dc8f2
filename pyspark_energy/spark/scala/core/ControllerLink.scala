package org.apache.spark.energy

import java.io.IOException
import java.util.concurrent.{ArrayBlockingQueue, ConcurrentHashMap}
import java.util.concurrent.TimeUnit.{MILLISECONDS, NANOSECONDS, SECONDS}
import java.util.concurrent.atomic.AtomicLong
import java.util.concurrent.locks.LockSupport

import com.fasterxml.jackson.databind.node.ObjectNode

import org.apache.spark.SparkConf

/**
 * One of the Python controllers. `table` is the type, and the key, of the message that holds its
 * decisions. `loss` tells the user what its death means. News of tasks may be gathered for
 * `gatherMs`, since waking the controller for each one costs more than reading it.
 */
private[energy] case class Role(
    module: String,
    table: String,
    loss: String,
    event: () => EnergyEvent,
    gatherMs: Long = 0)

private[energy] object Role {
  val Capping =
    Role("pyspark_energy.capping", "caps", "every power cap was released", () => new EnergyCaps)
}

/**
 * Runs a Python controller at the far end of a bounded pipe. Spark never waits for it. When it
 * dies or goes quiet its decisions are dropped, and a dead one is started again a few times.
 */
private[energy] class ControllerLink(
    role: Role,
    conf: SparkConf,
    settings: Settings,
    record: EnergyEvent => Unit,
    warn: String => Unit) {

  private val MaxStarts = 4
  /** One that lived this long was sound, and the count begins again. */
  private val SoundNs = SECONDS.toNanos(90)
  private val SilenceNs = SECONDS.toNanos(5)
  private val MaxLineBytes = 4 << 20
  private val MaxQueuedBytes = 32L << 20
  private val BadSettingStatus = 2

  private val outbox = new ArrayBlockingQueue[Array[Byte]](20000)
  private val queuedBytes = new AtomicLong()
  /** What a controller must hear again after a restart or an overflow. */
  private val standing = new ConcurrentHashMap[String, Array[Byte]]()
  private val supervisor = Guard.thread("controller")(supervise())
  @volatile private var table = (Json.obj(), System.nanoTime())
  @volatile private var lastHeard: Option[(ObjectNode, Long)] = None
  @volatile private var fault: Option[String] = None
  @volatile private var overflowed = false
  @volatile private var stopping = false
  @volatile private var feeder: Option[Thread] = None
  @volatile private var process: Option[Process] = None

  @volatile var onTable: () => Unit = () => ()

  def start(): Unit = supervisor.start()

  def send(message: ObjectNode): Unit = {
    val line = Json.line(message)
    val kind = message.path("type").asText
    kind match {
      case "host" => keep(s"host ${message.path("executor").asText}", line)
      case "executorRemoved" => forget(s"host ${message.path("executor").asText}")
      case _ =>
    }
    sendLine(line)
    if (role.gatherMs > 0 && !kind.startsWith("task")) feeder.foreach(LockSupport.unpark(_))
  }

  def sendLine(line: Array[Byte]): Unit =
    if (queuedBytes.get < MaxQueuedBytes && outbox.offer(line)) queuedBytes.addAndGet(line.length)
    else overflowed = true

  def keep(key: String, line: Array[Byte]): Unit = standing.put(key, line)

  def forget(key: String): Unit = standing.remove(key)

  /** The running controller's last table, however old, with its age in milliseconds. */
  def latest: Option[(ObjectNode, Long)] =
    lastHeard.map { case (last, ns) => (last, NANOSECONDS.toMillis(System.nanoTime() - ns)) }

  /** Why the last controller ended, until another one speaks. */
  def trouble: Option[String] = fault

  /** The controller's last table, unless it can no longer be trusted. */
  def decisions: Option[ObjectNode] = {
    val (last, heardNs) = table
    Some(last).filter(_ => !stopping && !overflowed && System.nanoTime() - heardNs < SilenceNs)
  }

  def capsFor(executor: String): String =
    decisions.map(_.path(executor)).filter(_.isObject).fold("{}")(_.toString)

  /** Gives the controller time for its last records. */
  def stop(): Unit = {
    stopping = true
    supervisor.join(3000)
    kill()
  }

  def kill(): Unit = {
    stopping = true
    process.foreach(_.destroyForcibly())
  }

  private def supervise(): Unit = {
    var starts = 0
    while (!stopping && starts < MaxStarts) {
      starts += 1
      val ending = try {
        val beganNs = System.nanoTime()
        val status = runOnce(restarted = process.isDefined)
        if (System.nanoTime() - beganNs > SoundNs) starts = 1
        if (status == BadSettingStatus) return
        s"stopped with status $status"
      } catch { case error: IOException => s"did not start (${error.getMessage})" }
      if (!stopping) {
        fault = Some(s"The controller $ending, so ${role.loss}. " +
          s"It needs pyspark-energy installed for ${settings.python} (spark.energy.python).")
        fault.foreach(warn)
      }
    }
  }

  private def take(waitMs: Long): Option[Array[Byte]] = {
    val line = Option(outbox.poll(waitMs, MILLISECONDS))
    line.foreach(taken => queuedBytes.addAndGet(-taken.length))
    line
  }

  private def discard(): Unit = for (_ <- 0 until outbox.size) take(0)

  private def runOnce(restarted: Boolean): Int = {
    val child = new ProcessBuilder(settings.python, "-m", role.module)
      .redirectError(ProcessBuilder.Redirect.INHERIT).start()
    process = Some(child)
    if (restarted) discard()
    val writer = Guard.thread("controller-feed")(feed(child, restarted))
    writer.start()
    try {
      while (true) hear(Json.parse(Json.readLine(child.getInputStream, MaxLineBytes)))
    } catch { case _: IOException => }
    table = (Json.obj(), System.nanoTime())
    lastHeard = None
    if (!child.waitFor(1, SECONDS)) child.destroyForcibly()
    writer.join()
    child.waitFor()
  }

  private def hear(message: ObjectNode): Unit = (message.path("type").asText, message.get(role.table),
    message.get("event")) match {
    case (role.table, decided: ObjectNode, _) =>
      table = (decided, System.nanoTime())
      lastHeard = Some(table)
      fault = None
      onTable()
    case ("bequest", _, _) => keep("bequest", Json.line(message)) // for the next controller
    case ("record", _, event: ObjectNode) => record(role.event().of(event))
    case ("warning", _, _) => warn(message.path("message").asText)
    case _ =>
  }

  private def feed(child: Process, restarted: Boolean): Unit = {
    val out = child.getOutputStream
    feeder = Some(Thread.currentThread())
    def stamped(kind: String) = Json.line(Json.message(kind).put("time", System.currentTimeMillis()))
    try {
      val start = Json.message("start").put("format", 1).put("restarted", restarted)
      val values = start.putObject("settings")
      for ((key, value) <- conf.getAll if key.startsWith("spark.energy.")) values.put(key, value)
      out.write(Json.line(start))
      if (restarted) standing.values.forEach(line => out.write(line))
      while (child.isAlive && !(stopping && outbox.isEmpty)) {
        if (overflowed) {
          discard()
          standing.values.forEach(line => out.write(line))
          out.write(stamped("dropped"))
          table = (Json.obj(), System.nanoTime())
          overflowed = false
        }
        if (outbox.isEmpty) {
          out.flush()
          LockSupport.parkNanos(MILLISECONDS.toNanos(role.gatherMs))
        }
        out.write(take(100).getOrElse(stamped("tick")))
      }
      out.close()
    } catch { case _: IOException => } // the reader sees the same end and reports it
  }
}
