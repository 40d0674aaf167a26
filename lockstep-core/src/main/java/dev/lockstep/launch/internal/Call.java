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
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A function for every rank to run. It reaches them as a file, and their results come back through
 * the agents' standard output: no port takes serialised objects.
 */
public record Call(Body body) implements Serializable {
  /** What one rank does. {@code lines} takes what the user should see. */
  public interface Body extends Serializable {
    @Nullable Object run(Communicator world, Consumer<String> lines) throws Exception;
  }

  /** Takes the file of a serialised call, and then names and values of system properties. */
  public static void main(String[] arguments) throws IOException {
    for (int word = 1; word < arguments.length; word += 2) {
      System.setProperty(arguments[word], arguments[word + 1]);
    }
    byte[] result;
    try (Group world = Group.join(Variables.ofProcess(), Path.of(""))) {
      byte[] bytes = Files.readAllBytes(Path.of(arguments[0]));
      result =
          world.guard(
              () -> {
                Call call = (Call) requireNonNull(deserialise(bytes, Call.class.getClassLoader()));
                return call.run(world, System.err::println);
              });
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
      throw new BadInputException(
          what
              + " must be serialisable, but "
              + (e instanceof NotSerializableException
                  ? "holds a " + e.getMessage()
                  : "writing it failed: " + e),
          e);
    }
    return bytes.toByteArray();
  }

  public static @Nullable Object deserialise(byte[] bytes, ClassLoader loader) {
    try (ObjectInputStream in =
        new ObjectInputStream(new ByteArrayInputStream(bytes)) {
          @Override
          protected Class<?> resolveClass(java.io.ObjectStreamClass type)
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
      throw new BadInputException(
          "cannot read what another process sent: "
              + e
              + ". Its classes must be on the class path.",
          e);
    }
  }

  /** Returns the function's result, serialised. */
  public byte[] run(Group world, Consumer<String> lines) {
    try {
      return serialise(body.run(() -> world, lines), "the function's result");
    } catch (Exception e) {
      throw RankMain.unchecked(e);
    }
  }
}
