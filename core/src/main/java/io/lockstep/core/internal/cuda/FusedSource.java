package io.lockstep.core.internal.cuda;

import io.lockstep.core.DataType;
import io.lockstep.core.internal.memory.Region;
import io.lockstep.core.internal.vector.Fold;
import io.lockstep.core.internal.vector.Op;
import io.lockstep.core.internal.vector.Program;
import java.util.List;
import java.util.Locale;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Writes a program as CUDA source. Only its shape goes in: addresses and scalars are arguments, so
 * a loop compiles once, and nothing that a user wrote becomes code.
 */
final class FusedSource {
  private static final KernelSource TEMPLATE = KernelSource.resource("vector_fused.cu");

  private FusedSource() {}

  /** The source of one kernel, which folds the values, or stores them if there is no fold. */
  static KernelSource of(Program program, @Nullable Fold fold) {
    var parameters = new StringBuilder();
    var arguments = new StringBuilder();
    var body = new StringBuilder();
    List<Program.Step> steps = program.steps();
    for (int i = 0; i < steps.size(); i++) {
      Program.Step step = steps.get(i);
      if (isArgument(step)) {
        parameters.append(", i64 a").append(i);
        arguments.append(", a").append(i);
      }
      body.append(typeName(step.type()) + " v" + i + " = " + code(step, i, steps) + "; ");
    }
    return TEMPLATE
        .define("RESULT", typeName(program.type()))
        .define("PARAMETERS", parameters)
        .define("ARGUMENTS", arguments)
        .define("BODY", body + "return v" + (steps.size() - 1) + ";")
        .define("FOLD", fold == null ? "STORE" : fold.kind().name());
  }

  /** The arguments that follow the kernel's three fixed ones. */
  static LongStream arguments(Program program, List<Region> inputs) {
    return program.steps().stream()
        .filter(FusedSource::isArgument)
        .mapToLong(
            step -> step.op() == Op.INPUT ? inputs.get((int) step.word()).address() : step.word());
  }

  static String typeName(DataType type) {
    return switch (type) {
      case FLOAT64 -> "double";
      case FLOAT32 -> "float";
      case INT64 -> "i64";
      default -> "int";
    };
  }

  private static boolean isArgument(Program.Step step) {
    return step.op() == Op.INPUT || step.op() == Op.SCALAR;
  }

  private static String code(Program.Step step, int position, List<Program.Step> steps) {
    String type = typeName(step.type());
    List<String> v = step.arguments().stream().map(argument -> "v" + argument).toList();
    String call = step.op().name().toLowerCase(Locale.ROOT) + "(" + String.join(", ", v) + ")";
    return switch (step.op()) {
      case INPUT -> "((const " + type + "*)a" + position + ")[i]";
      case SCALAR ->
          "("
              + type
              + ")"
              + (step.type().isFloatingPoint() ? "__longlong_as_double" : "")
              + "(a"
              + position
              + ")";
      case POSITION -> "i";
      case CAST -> {
        boolean truncates =
            !step.type().isFloatingPoint()
                && steps.get(step.arguments().get(0)).type().isFloatingPoint();
        yield (truncates ? "to_" + type : "(" + type + ")") + "(" + v.get(0) + ")";
      }
      case ADD, SUBTRACT, MULTIPLY, DIVIDE, POW, NEGATE, ABS, KEY, UNKEY, UNIFORM -> "op_" + call;
      case MIN, MAX -> "java_" + call;
      case SQRT, EXP, LOG, LOG1P, SIN, COS, TAN, TANH, FLOOR, CEIL, RINT -> call;
      case LESS -> String.join(" < ", v);
      case LESS_OR_EQUAL -> String.join(" <= ", v);
      case EQUAL -> String.join(" == ", v);
      case WHERE -> v.get(0) + " ? " + v.get(1) + " : " + v.get(2);
      case MAP -> throw new IllegalArgumentException("A Java function cannot run on the GPU.");
    };
  }
}
