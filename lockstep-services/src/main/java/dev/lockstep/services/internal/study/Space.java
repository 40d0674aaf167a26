package dev.lockstep.services.internal.study;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.BadInputException;
import dev.lockstep.data.Batch;
import dev.lockstep.data.internal.SampleLayout;
import dev.lockstep.internal.Require;
import dev.lockstep.internal.Setting;
import dev.lockstep.internal.Spelling;
import dev.lockstep.tensor.DType;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * What a study's samples are. The input is the parameters and the time, each from -1 to 1, and the
 * label is all fields end to end.
 *
 * @param steps how many a simulation may have
 */
record Space(List<Range> parameters, List<Field> fields, int steps) {
  /** So many are scaled and checked at a time, while they are in the cache. */
  private static final int PIECE_VALUES = 2048;

  record Range(String name, double low, double high) {}

  /** The network sees {@code (value - offset) / scale}. */
  record Field(String name, int size, double offset, double scale) {}

  static Space read(Setting root) {
    List<Range> parameters = new ArrayList<>();
    for (String name : root.get("parameters").require().keys()) {
      Setting range = root.get("parameters").get(name);
      if (range.list().size() != 2
          || range.list().get(0).number() >= range.list().get(1).number()) {
        throw range.error("must be [low, high], with the first below the second");
      }
      parameters.add(new Range(name, range.list().get(0).number(), range.list().get(1).number()));
    }
    List<Field> fields = new ArrayList<>();
    for (String name : root.get("fields").require().keys()) {
      Setting field = root.get("fields").get(name);
      Setting scale = field.option("scale");
      int size = (field.isMap() ? field.get("size") : field).count(1);
      double offset = field.option("offset").number(0);
      double divisor = scale.checked(() -> Require.positive("it", scale.number(1)));
      fields.add(new Field(name, size, offset, divisor));
    }
    long values = fields.stream().mapToLong(Field::size).sum();
    int most = StepFrames.MOST_BYTES / 5;
    if (values == 0 || values > most) {
      throw root.get("fields")
          .error("must have from 1 to " + most + " values in all, not " + values);
    }
    return new Space(parameters, fields, root.get("steps").count(1));
  }

  int inputs() {
    return parameters.size() + 1;
  }

  int outputs() {
    return fields.stream().mapToInt(Field::size).sum();
  }

  SampleLayout layout() {
    return new SampleLayout(
        List.of(
            new SampleLayout.Part(Batch.INPUT, false, DType.FLOAT32, List.of((long) inputs())),
            new SampleLayout.Part(Batch.LABEL, true, DType.FLOAT32, List.of((long) outputs()))));
  }

  /** A summary of each parameter and field, by its name. */
  Map<String, String> summaries() {
    Map<String, String> all = new LinkedHashMap<>();
    parameters.forEach(
        range -> all.put(range.name(), "parameter, from " + range.low() + " to " + range.high()));
    fields.forEach(
        field -> all.put(field.name(), "field of " + Spelling.count(field.size(), "value")));
    return all;
  }

  void requireFit(double[] values) {
    String wanted = "the study has " + Spelling.count(parameters.size(), "parameter");
    Require.that(values.length == parameters.size(), wanted + ", and " + values.length + " came");
    Require.that(Arrays.stream(values).allMatch(Double::isFinite), "a parameter is not finite");
  }

  /** Checks the fields that are left in a frame, and makes a sample of them. */
  byte[] sample(double[] values, int step, FrameReader frame) throws IOException {
    Require.that(step >= 0 && step < steps, "steps are from 0 to " + (steps - 1));
    byte[] made = new byte[Float.BYTES * (inputs() + outputs())];
    ByteBuffer sample = StepFrames.wrap(made);
    for (int i = 0; i < values.length; i++) {
      Range range = parameters.get(i);
      sample.putFloat((float) (2 * (values[i] - range.low()) / (range.high() - range.low()) - 1));
    }
    sample.putFloat(steps == 1 ? 0 : 2f * step / (steps - 1) - 1);
    List<String> missing = new ArrayList<>(fields.stream().map(Field::name).toList());
    for (int left = frame.takeInt(); left > 0; left--) {
      int length = frame.takeInt();
      Require.that(
          length >= 0 && length <= frame.remaining(), "a field's name is longer than its frame");
      String name = new String(frame.take(length).array(), UTF_8);
      if (!missing.remove(name)) {
        String problem = " is unknown, or comes twice. " + Spelling.hint(name, missing);
        throw new BadInputException("the field " + Spelling.quote(name) + problem);
      }
      copy(name, frame, sample);
    }
    Require.that(missing.isEmpty(), "it lacks the field " + Spelling.list(missing));
    Require.that(frame.remaining() == 0, "its frame is longer than its fields");
    return made;
  }

  private void copy(String name, FrameReader frame, ByteBuffer sample) throws IOException {
    Field field =
        fields.stream().filter(each -> each.name().equals(name)).findFirst().orElseThrow();
    int count = frame.takeInt();
    if (count != field.size()) {
      String problem = " has " + count + " values, and must have " + field.size();
      throw new BadInputException("the field " + Spelling.quote(name) + problem);
    }

    int start =
        inputs() + fields.subList(0, fields.indexOf(field)).stream().mapToInt(Field::size).sum();
    FloatBuffer floats = sample.position(Float.BYTES * start).asFloatBuffer();
    IntBuffer bits = sample.asIntBuffer();
    float[] values = new float[Math.min(count, PIECE_VALUES)];
    int[] words = new int[values.length];
    for (int done = 0; done < count; done += values.length) {
      int length = Math.min(values.length, count - done);
      int offset = sample.arrayOffset() + Float.BYTES * (start + done);
      frame.takeInto(sample.array(), offset, Float.BYTES * length);
      floats.get(done, values, 0, length);
      scale(values, (float) field.offset(), (float) (1 / field.scale()));
      floats.put(done, values, 0, length);
      bits.get(done, words, 0, length);
      if (!areFinite(words)) {
        IntStream places = IntStream.range(0, count);
        int bad = places.filter(at -> !Float.isFinite(floats.get(at))).findFirst().orElseThrow();
        throw new BadInputException(
            "value " + bad + " of the field " + Spelling.quote(name) + " is not finite");
      }
    }
  }

  private static void scale(float[] values, float offset, float factor) {
    for (int i = 0; i < values.length; i++) {
      values[i] = (values[i] - offset) * factor;
    }
  }

  /** Only an exponent of all ones carries into the sign. With no branch, the loop is vectorised. */
  private static boolean areFinite(int[] floatBits) {
    int signs = 0;
    for (int bits : floatBits) {
      signs |= (bits & 0x7f800000) + 0x00800000;
    }
    return signs >= 0;
  }
}
