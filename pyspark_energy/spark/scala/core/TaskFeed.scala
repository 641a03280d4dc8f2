package org.apache.spark.energy

import com.fasterxml.jackson.databind.node.ObjectNode

import org.apache.spark.{SparkContext, Success}
import org.apache.spark.scheduler._

/** Flattens the scheduler's events into the controller's messages. It keeps nothing. */
private[energy] class TaskFeed(
    sc: SparkContext, queue: String, send: ObjectNode => Unit, withSizes: Boolean)
  extends SparkListener {

  private val dropped = sc.listenerBus.metrics.metricRegistry.counter(s"queue.$queue.numDroppedEvents")
  private var droppedSeen = 0L

  private def message(kind: String, timeMs: Long): ObjectNode = {
    if (dropped.getCount != droppedSeen) {
      droppedSeen = dropped.getCount
      send(Json.message("dropped").put("time", timeMs))
    }
    Json.message(kind).put("time", timeMs)
  }

  private def stage(kind: String, timeMs: Option[Long], info: StageInfo): ObjectNode =
    message(kind, timeMs.getOrElse(System.currentTimeMillis()))
      .put("stage", info.stageId).put("attempt", info.attemptNumber())

  private def task(kind: String, timeMs: Long, stage: Int, attempt: Int, info: TaskInfo) =
    message(kind, timeMs).put("stage", stage).put("attempt", attempt).put("task", info.taskId)
      .put("index", info.index).put("executor", info.executorId).put("speculative", info.speculative)

  override def onJobStart(e: SparkListenerJobStart): Unit = send(message("jobStart", e.time))

  override def onStageSubmitted(e: SparkListenerStageSubmitted): Unit = {
    val info = e.stageInfo
    val node = stage("stageStart", info.submissionTime, info).put("name", info.name)
      .put("tasks", info.numTasks).put("barrier", info.rddInfos.exists(_.isBarrier))
      .put("profile", info.resourceProfileId).put("shape", TaskFeed.shape(info))
    val scopes = node.putArray("scopes")
    info.rddInfos.flatMap(_.scope).foreach(scope => scopes.add(scope.name))
    if (withSizes) Guard("find the sizes of a stage's tasks") {
      for (sizes <- TaskSizes(sc, info); array = node.putArray("sizes"); size <- sizes) array.add(size)
    }
    send(node)
  }

  override def onStageCompleted(e: SparkListenerStageCompleted): Unit =
    send(stage("stageEnd", e.stageInfo.completionTime, e.stageInfo)
      .put("failed", e.stageInfo.failureReason.isDefined))

  override def onTaskStart(e: SparkListenerTaskStart): Unit =
    send(task("taskStart", e.taskInfo.launchTime, e.stageId, e.stageAttemptId, e.taskInfo))

  override def onTaskEnd(e: SparkListenerTaskEnd): Unit =
    send(task("taskEnd", e.taskInfo.finishTime, e.stageId, e.stageAttemptId, e.taskInfo)
      .put("ok", e.reason == Success))

  override def onExecutorAdded(e: SparkListenerExecutorAdded): Unit =
    send(message("executorAdded", e.time).put("executor", e.executorId))

  override def onExecutorRemoved(e: SparkListenerExecutorRemoved): Unit =
    send(message("executorRemoved", e.time).put("executor", e.executorId))
}

private[spark] object TaskFeed {
  /** The same each time a stage repeats. Scopes are a set, as lineages grow. */
  def shape(info: StageInfo): String = {
    val scopes = info.rddInfos.flatMap(_.scope).map(_.name).toSet
    s"${info.numTasks}-${(info.name, scopes, info.resourceProfileId).hashCode.toHexString}"
  }
}
