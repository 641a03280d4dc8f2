package org.apache.spark.energy

import java.util.concurrent.TimeUnit.MILLISECONDS

import scala.collection.mutable
import scala.util.Try

import com.fasterxml.jackson.databind.node.ObjectNode

import org.apache.spark.{SparkConf, SparkEnv}
import org.apache.spark.rpc.{RpcAddress, RpcCallContext, RpcEndpoint, RpcEnv}
import org.apache.spark.util.RpcUtils

/** An executor asks for its caps, and the answer waits until they change or it is due. */
private object CapChannel {
  val Name = "EnergyCaps"
  val DueNs = 700000000L
  val StaleNs = 2000000000L
}

/** The driver's end. */
private[energy] class CapEndpoint(val rpcEnv: RpcEnv, capsFor: String => String) extends RpcEndpoint {
  private case class Question(known: String, context: RpcCallContext, askedNs: Long)

  private val waiting = mutable.Map.empty[String, Question]
  private val timer = Guard.timer("caps")

  def open(): Unit = {
    rpcEnv.setupEndpoint(CapChannel.Name, this)
    timer.scheduleWithFixedDelay(() => answer(), 100, 100, MILLISECONDS)
  }

  override def receiveAndReply(context: RpcCallContext): PartialFunction[Any, Unit] = {
    case (executor: String, known: String) => synchronized {
      if (timer.isShutdown || capsFor(executor) != known) context.reply(capsFor(executor))
      else waiting(executor) = Question(known, context, System.nanoTime())
    }
  }

  override def onDisconnected(address: RpcAddress): Unit = synchronized {
    waiting --= waiting.toList.collect { case (id, one) if one.context.senderAddress == address => id }
  }

  def answer(): Unit = Guard("send the power caps")(synchronized {
    for ((executor, question) <- waiting.toList; caps = capsFor(executor)) {
      val isDue = timer.isShutdown || System.nanoTime() - question.askedNs > CapChannel.DueNs
      if (isDue || caps != question.known) {
        waiting -= executor
        question.context.reply(caps)
      }
    }
  })

  def close(): Unit = {
    timer.shutdown()
    answer()
  }
}

/** An executor's end. */
private[energy] class CapPoller(conf: SparkConf, executor: String, changed: () => Unit) {
  @volatile private var latest = (Json.obj(), System.nanoTime())
  @volatile private var stopped = false
  private lazy val driver = RpcUtils.makeDriverRef(CapChannel.Name, conf, SparkEnv.get.rpcEnv)

  private val thread = Guard.thread("cap-poller") {
    while (!stopped) {
      val (before, askedNs) = (wanted, System.nanoTime())
      val caps = Try(Json.parse(driver.askSync[String]((executor, before.toString))))
      latest = (caps.getOrElse(Json.obj()), System.nanoTime())
      // No change and no wait means that the driver is not there, or is ending.
      if (wanted != before) changed()
      else if (System.nanoTime() - askedNs < CapChannel.DueNs) Thread.sleep(200)
    }
  }

  /** Watts by device. None at all when the driver has gone quiet. */
  def wanted: ObjectNode = {
    val (caps, fetchedNs) = latest
    if (System.nanoTime() - fetchedNs < CapChannel.StaleNs) caps else Json.obj()
  }

  def start(): Unit = thread.start()

  def stop(): Unit = stopped = true
}
