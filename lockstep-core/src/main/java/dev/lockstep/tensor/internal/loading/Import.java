package dev.lockstep.tensor.internal.loading;

import com.sun.jna.Pointer;
import com.sun.jna.ptr.PointerByReference;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * The address through which a loaded library calls a function of another: its entry in the global
 * offset table. For 64-bit ELF under glibc.
 */
record Import(Pointer entry) {
  private static final int RTLD_LAZY_NOLOAD = 0x5;
  private static final int RTLD_DI_LINKMAP = 2;

  private static final long DT_PLTRELSZ = 2;
  private static final long DT_STRTAB = 5;
  private static final long DT_SYMTAB = 6;
  private static final long DT_JMPREL = 23;
  private static final long DT_FLAGS = 30;
  private static final long DF_BIND_NOW = 8;
  private static final int SYMBOL_BYTES = 24;

  /** Empty if the library is not loaded, makes no such call, or may have a read-only table. */
  static Optional<Import> find(String library, String function) {
    Pointer handle =
        Glibc.function("dlopen").invokePointer(new Object[] {library, RTLD_LAZY_NOLOAD});
    PointerByReference map = new PointerByReference();
    if (handle == null
        || Glibc.function("dlinfo").invokeInt(new Object[] {handle, RTLD_DI_LINKMAP, map}) != 0) {
      return Optional.empty();
    }
    // A link_map starts with the library's base, its name and its dynamic section.
    long base = map.getValue().getLong(0);
    Map<Long, Long> tags = tags(map.getValue().getPointer(16));
    long table = tags.getOrDefault(DT_JMPREL, 0L);
    if (table < base || (tags.getOrDefault(DT_FLAGS, 0L) & DF_BIND_NOW) != 0) {
      return Optional.empty();
    }
    Pointer symbols = new Pointer(tags.getOrDefault(DT_SYMTAB, 0L));
    Pointer names = new Pointer(tags.getOrDefault(DT_STRTAB, 0L));
    long[] relocations =
        new Pointer(table).getLongArray(0, (int) (tags.getOrDefault(DT_PLTRELSZ, 0L) / Long.BYTES));
    // Each is the entry's offset, the symbol's number over the type, and an addend.
    for (int i = 0; i < relocations.length; i += 3) {
      int name = symbols.getInt((relocations[i + 1] >>> 32) * SYMBOL_BYTES);
      if (names.getByte(name) == function.charAt(0) && names.getString(name).equals(function)) {
        return Optional.of(new Import(new Pointer(base + relocations[i])));
      }
    }
    return Optional.empty();
  }

  /** Calls that are under way end in the function that they began in. */
  void bind(Pointer function) {
    entry.setPointer(0, function);
  }

  private static Map<Long, Long> tags(Pointer dynamic) {
    Map<Long, Long> tags = new HashMap<>();
    for (long at = 0; dynamic.getLong(at) != 0; at += 2 * Long.BYTES) {
      tags.put(dynamic.getLong(at), dynamic.getLong(at + Long.BYTES));
    }
    return tags;
  }
}
