// Lets the binding of libtorch 2.10 make process groups with 2.11 and 2.12, which added a string to every backend's options.
// It is both preloaded, for operator new, and loaded by the JVM after the binding.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <jni.h>
#include <stdlib.h>

// The binding takes room for the old objects, and libtorch's constructors fill the new ones.

static size_t padded(size_t bytes) { return bytes >= 128 && bytes <= 8192 ? bytes + 512 : bytes; }

void* _ZnwmRKSt9nothrow_t(size_t bytes, const void* nothrow) { return malloc(padded(bytes)); }

void* _Znwm(size_t bytes) {
  void* block = malloc(padded(bytes));
  // The real one throws.
  return block ? block : ((void* (*)(size_t))dlsym(RTLD_NEXT, "_Znwm"))(bytes);
}

// Gloo's own options lie that much further on.

#define STRING_BYTES 32
#define ACCESSOR(name) "Java_org_bytedeco_pytorch_ProcessGroupGloo_00024Options_" name

static jfieldID address;
static jobject (*old_devices)(JNIEnv*, jobject);
static jobject (*old_threads)(JNIEnv*, jobject, jint);

static void move(JNIEnv* env, jobject pointer, jlong bytes) {
  (*env)->SetLongField(env, pointer, address, (*env)->GetLongField(env, pointer, address) + bytes);
}

static jobject devices(JNIEnv* env, jobject options) {
  move(env, options, STRING_BYTES);
  jobject found = old_devices(env, options);
  move(env, options, -STRING_BYTES);
  return found;
}

static jobject threads(JNIEnv* env, jobject options, jint count) {
  move(env, options, STRING_BYTES);
  old_threads(env, options, count);
  move(env, options, -STRING_BYTES);
  return options;
}

JNIEXPORT jint JNI_OnLoad(JavaVM* vm, void* reserved) {
  JNIEnv* env;
  (*vm)->GetEnv(vm, (void**)&env, JNI_VERSION_1_8);
  void* binding = dlopen("libjnitorch.so", RTLD_LAZY | RTLD_NOLOAD);
  old_devices = dlsym(binding, ACCESSOR("devices__"));
  old_threads = dlsym(binding, ACCESSOR("threads__I"));
  jclass options = (*env)->FindClass(env, "org/bytedeco/pytorch/ProcessGroupGloo$Options");
  if (!old_devices || !old_threads || !options) return JNI_ERR;
  address = (*env)->GetFieldID(env, options, "address", "J");
  JNINativeMethod methods[] = {{"devices", "()Lorg/bytedeco/pytorch/GlooDeviceVector;", devices},
                               {"threads", "(I)Lorg/bytedeco/pytorch/ProcessGroupGloo$Options;", threads}};
  return (*env)->RegisterNatives(env, options, methods, 2) == JNI_OK ? JNI_VERSION_1_8 : JNI_ERR;
}
