package dev.lockstep.launch.internal;

import static java.util.Objects.requireNonNull;

import dev.lockstep.BadInputException;
import dev.lockstep.cluster.internal.Variables;
import dev.lockstep.comm.Communicator;
import dev.lockstep.comm.internal.Group;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.NotSerializableException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.ObjectStreamClass;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * A function for every rank to run. It reaches them as a file, and their results come back through
 * the agents' standard output: no port takes serialised objects.
 */
public record Call(Body body) implements Serializable {
  public static final String IN_PROPERTY = "lockstep.fit.in";
  public static final String OUT_PROPERTY = "lockstep.fit.out";

  /** What one rank does. */
  public interface Body extends Serializable {
    @Nullable Object run(Communicator world) throws Exception;
  }

  /** Takes the file of a serialised call, and the folders of its inputs and outputs. */
  public static void main(String[] arguments) throws IOException {
    System.setProperty(IN_PROPERTY, arguments[1]);
    System.setProperty(OUT_PROPERTY, arguments[2]);
    byte[] result;
    try (Group world = Group.join(Variables.ofProcess(), Path.of(""))) {
      byte[] bytes = Files.readAllBytes(Path.of(arguments[0]));
      result = world.guard(() -> run(bytes, world, Call.class.getClassLoader()));
    }
    RankMain.leave(result);
    System.exit(0);
  }

  public byte[] serialised() {
    return serialise(this, "the function, the set-up and the config");
  }

  public static byte[] serialise(@Nullable Object value, String what) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(value);
    } catch (IOException e) {
      String why =
          e instanceof NotSerializableException
              ? "holds a " + e.getMessage()
              : "writing it failed: " + e;
      throw new BadInputException(what + " must be serialisable, but " + why, e);
    }
    return bytes.toByteArray();
  }

  public static @Nullable Object deserialise(byte[] bytes, ClassLoader loader) {
    try (ObjectInputStream in =
        new ObjectInputStream(new ByteArrayInputStream(bytes)) {
          @Override
          protected Class<?> resolveClass(ObjectStreamClass type)
              throws IOException, ClassNotFoundException {
            try {
              return Class.forName(type.getName(), false, loader);
            } catch (ClassNotFoundException e) {
              return super.resolveClass(type);
            }
          }
        }) {
      return in.readObject();
    } catch (IOException | ClassNotFoundException e) {
      String advice = ". Its classes must be on the class path.";
      throw new BadInputException("cannot read what another process sent: " + e + advice, e);
    }
  }

  /** Runs a serialised call, and returns the function's result, serialised. */
  public static byte[] run(byte[] serialised, Group world, ClassLoader loader) {
    Call call = (Call) requireNonNull(deserialise(serialised, loader));
    try {
      return serialise(call.body.run(() -> world), "the function's result");
    } catch (Exception e) {
      throw RankMain.unchecked(e);
    }
  }
}
