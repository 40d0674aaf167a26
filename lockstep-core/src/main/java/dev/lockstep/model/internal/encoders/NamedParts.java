package dev.lockstep.model.internal.encoders;

import dev.lockstep.nn.Module;
import java.util.HashMap;
import java.util.Map;

/** Modules under dotted names, for a network that must call its weights as another library does. */
public final class NamedParts extends Module {
  private final Map<String, NamedParts> groups = new HashMap<>();

  <M extends Module> M add(String dottedName, M module) {
    int dot = dottedName.indexOf('.');
    return dot < 0
        ? child(dottedName, module)
        : groups
            .computeIfAbsent(dottedName.substring(0, dot), name -> child(name, new NamedParts()))
            .add(dottedName.substring(dot + 1), module);
  }
}
