package org.apache.spark.energy

import java.util.concurrent.atomic.AtomicLong
import java.util.concurrent.locks.LockSupport

import scala.util.Try

import com.fasterxml.jackson.databind.node.ObjectNode

/** Fetches this executor's caps from the driver's table. Only executors can start an RPC. */
private[energy] class CapPoller(executor: String, ask: String => String, changed: () => Unit) {
  import CapPoller._

  @volatile private var latest = (Json.obj(), System.nanoTime())
  @volatile private var stopped = false
  private val pauseMs = new AtomicLong(PollMs)

  private val thread = Guard.thread("cap-poller") {
    while (!stopped) {
      val before = wanted
      latest = (Try(Json.parse(ask(Question + executor))).getOrElse(Json.obj()), System.nanoTime())
      if (wanted != before) changed()
      LockSupport.parkNanos(1000000 * pauseMs.getAndUpdate(ms => math.min(ms * 3 / 2, PollMs)))
    }
  }

  /** Watts by device. None at all when the driver has gone quiet. */
  def wanted: ObjectNode = {
    val (caps, fetchedNs) = latest
    if (System.nanoTime() - fetchedNs < StaleNs) caps else Json.obj()
  }

  /** A new stage gets its caps within moments, so ask a few times in quick succession. */
  def expectChange(): Unit = {
    pauseMs.set(FirstPollMs)
    LockSupport.unpark(thread)
  }

  def start(): Unit = thread.start()

  def stop(): Unit = stopped = true
}

private[energy] object CapPoller {
  val Question = "caps?"
  private val FirstPollMs = 12L
  private val PollMs = 100L
  private val StaleNs = 2000000000L
}
