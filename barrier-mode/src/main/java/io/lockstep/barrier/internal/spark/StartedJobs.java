package io.lockstep.barrier.internal.spark;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerJobEnd;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.scheduler.SparkListenerTaskStart;

/** Knows which running jobs have had a task launched. A barrier stage launches all or none. */
public final class StartedJobs extends SparkListener {
  private final Map<Integer, Integer> jobOfStage = new ConcurrentHashMap<>();
  private final Set<Integer> started = ConcurrentHashMap.newKeySet();

  public boolean contains(int job) {
    return started.contains(job);
  }

  @Override
  public void onJobStart(SparkListenerJobStart event) {
    Scala.list(event.stageIds()).forEach(stage -> jobOfStage.put((Integer) stage, event.jobId()));
  }

  @Override
  public void onTaskStart(SparkListenerTaskStart event) {
    Integer job = jobOfStage.get(event.stageId());
    if (job != null) {
      started.add(job);
    }
  }

  @Override
  public void onJobEnd(SparkListenerJobEnd event) {
    jobOfStage.values().removeIf(job -> job == event.jobId());
    started.remove(event.jobId());
  }
}
