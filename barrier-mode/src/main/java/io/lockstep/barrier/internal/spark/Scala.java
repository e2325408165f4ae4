package io.lockstep.barrier.internal.spark;

import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import scala.Tuple2;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag;

/** Conversions between Java's collections and Scala's. */
public final class Scala {
  private Scala() {}

  public static <T> Seq<T> seq(List<T> list) {
    return CollectionConverters.asScala(list).toList();
  }

  public static <T> List<T> list(scala.collection.Seq<T> seq) {
    return CollectionConverters.asJava(seq);
  }

  public static <K, V> Map<K, V> map(scala.collection.Map<K, V> map) {
    return CollectionConverters.asJava(map);
  }

  public static <K, V> Map<K, V> map(Tuple2<K, V>[] entries) {
    return Arrays.stream(entries).collect(Collectors.toMap(Tuple2::_1, Tuple2::_2));
  }

  public static <T> Iterator<T> asJava(scala.collection.Iterator<T> iterator) {
    return CollectionConverters.asJava(iterator);
  }

  public static <T> scala.collection.Iterator<T> asScala(Iterator<T> iterator) {
    return CollectionConverters.asScala(iterator);
  }

  /** The tag that Spark's own Java API gives every element type. */
  public static <T> ClassTag<T> anyTag() {
    return ClassTag.apply(Object.class);
  }
}
