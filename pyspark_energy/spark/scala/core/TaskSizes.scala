package org.apache.spark.energy

import scala.collection.mutable
import scala.util.Try

import org.apache.spark.{MapOutputTrackerMaster, NarrowDependency, Partition, ShuffleDependency}
import org.apache.spark.SparkContext
import org.apache.spark.rdd.{HadoopPartition, NewHadoopPartition, RDD}
import org.apache.spark.scheduler.StageInfo
import org.apache.spark.sql.execution.{CoalescedPartitionSpec, PartialReducerPartitionSpec}
import org.apache.spark.sql.execution.datasources.FilePartition

/** The bytes that each of a stage's tasks will read, from files or a shuffle. */
private[energy] object TaskSizes {
  private val MaxTasks = 5000
  private val MaxBlocks = 5000000L
  private val MaxSteps = 500000

  /** None for any other source, and for a stage that runs only some of its partitions. */
  def apply(sc: SparkContext, info: StageInfo): Option[Seq[Long]] = Try {
    val tracker = sc.env.mapOutputTracker.asInstanceOf[MapOutputTrackerMaster]
    val shuffles = mutable.Map.empty[Int, Array[Long]]
    var steps = 0

    def shuffled(shuffle: ShuffleDependency[_, _, _], partition: Partition): Long = {
      def all = shuffles.getOrElseUpdate(shuffle.shuffleId, {
        require(shuffle.rdd.partitions.length.toLong * shuffle.partitioner.numPartitions <= MaxBlocks)
        tracker.getStatistics(shuffle).bytesByPartitionId
      })
      // Spark SQL's class of partition is private. Its last field says what it reads.
      Some(partition).collect { case fields: Product => fields.productIterator.toList.last } match {
        case Some(spec: CoalescedPartitionSpec) =>
          spec.dataSize.getOrElse(all.slice(spec.startReducerIndex, spec.endReducerIndex).sum)
        case Some(spec: PartialReducerPartitionSpec) => spec.dataSize
        case None => all(partition.index)
        case _ => throw new UnsupportedOperationException
      }
    }

    def bytes(rdd: RDD[_], index: Int): Long = rdd.partitions(index) match {
      case files: FilePartition => files.files.map(_.length).sum
      case split: HadoopPartition => split.inputSplit.value.getLength
      case split: NewHadoopPartition => split.serializableHadoopSplit.value.getLength
      case partition =>
        steps += 1
        require(steps < MaxSteps && rdd.dependencies.nonEmpty)
        rdd.dependencies.map {
          case shuffle: ShuffleDependency[_, _, _] => shuffled(shuffle, partition)
          case narrow: NarrowDependency[_] => narrow.getParents(index).map(bytes(narrow.rdd, _)).sum
        }.sum
    }

    // The scheduler keeps its stages to itself. This only reads them.
    def field(owner: AnyRef, name: String) = owner.getClass.getMethod(name).invoke(owner)
    val stages = field(sc.dagScheduler, "stageIdToStage").asInstanceOf[mutable.Map[Int, AnyRef]]
    val rdd = field(stages(info.stageId), "rdd").asInstanceOf[RDD[_]]
    require(info.numTasks <= MaxTasks && info.numTasks == rdd.partitions.length)
    (0 until info.numTasks).map(bytes(rdd, _))
  }.toOption
}
