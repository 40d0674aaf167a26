// Two pretended GPUs for the CPU build of libtorch, and the few calls of NVIDIA's driver that Lockstep makes.
//
// A "cuda" tensor lies in host memory, and its operators are the CPU's. As on a real GPU, operands on different devices are refused,
// memory runs out, and autocast and the autograd engine follow CUDA's rules. Whatever would make the host wait is counted.
// So is an allocation that would deadlock with the all-reduces of nccl/. There are no streams and no CUDA kernels.

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/NativeFunctions.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/library.h>

#include <atomic>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <set>

namespace {

constexpr int DEVICES = 2;
constexpr int64_t MEMORY = 512 << 20;
const c10::DispatchKeySet CUDA_KEYS(c10::DispatchKey::CUDA);

std::atomic<int64_t> used{0};
std::atomic<int64_t> waits{0};
thread_local c10::DeviceIndex current = 0;

// All-reduces. Each holds up the work behind it. A real allocation may hold the driver until they end, and so never returns
// while one of this process's GPUs has queued its part and another has not.

std::mutex holding;
auto& released = *new std::condition_variable;  // Its destructor would wait for blocked threads at exit.
int holds[DEVICES];
std::atomic<bool> unmatched{false};
std::atomic<int64_t> deadlocks{0};

void awaitAllReduces(const at::Tensor& tensor) {
  std::unique_lock lock(holding);
  released.wait(lock, [&] { return holds[tensor.device().index()] == 0; });
}

// Memory, with its size in front

constexpr size_t HEAD = 64;

void release(void* block) {
  used -= *static_cast<int64_t*>(block);
  std::free(block);
}

void releasePinned(void* block) { std::free(block); }

struct Memory final : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    TORCH_CHECK_WITH(OutOfMemoryError, used + static_cast<int64_t>(bytes) <= MEMORY, "CUDA out of memory. Tried to allocate ", bytes);
    deadlocks += unmatched;
    char* block = static_cast<char*>(std::aligned_alloc(HEAD, (bytes / HEAD + 2) * HEAD));
    used += *reinterpret_cast<int64_t*>(block) = bytes;
    return {block + HEAD, block, release, c10::Device(c10::kCUDA, current)};
  }
  void copy_data(void* to, const void* from, size_t bytes) const override { std::memcpy(to, from, bytes); }
} memory;

struct Pinned final : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    deadlocks += unmatched;
    void* block = std::aligned_alloc(HEAD, (bytes / HEAD + 1) * HEAD);
    return {block, block, releasePinned, c10::Device(c10::kCPU)};
  }
  void copy_data(void* to, const void* from, size_t bytes) const override { std::memcpy(to, from, bytes); }
} pinned;

// Devices

struct Guard final : c10::impl::DeviceGuardImplInterface {
  c10::DeviceType type() const override { return c10::kCUDA; }
  c10::Device getDevice() const override { return {c10::kCUDA, current}; }
  void setDevice(c10::Device device) const override { current = device.index(); }
  void uncheckedSetDevice(c10::Device device) const noexcept override { current = device.index(); }
  c10::Device exchangeDevice(c10::Device device) const override { return {c10::kCUDA, std::exchange(current, device.index())}; }
  c10::Stream getStream(c10::Device device) const override { return c10::Stream(c10::Stream::DEFAULT, device); }
  c10::Stream exchangeStream(c10::Stream stream) const override { return stream; }
  c10::DeviceIndex deviceCount() const noexcept override { return DEVICES; }
  void record(void**, const c10::Stream&, c10::DeviceIndex, c10::EventFlag) const override {}
  void block(void*, const c10::Stream&) const override {}
};
C10_REGISTER_GUARD_IMPL(CUDA, Guard);

struct Random final : c10::GeneratorImpl {
  explicit Random(c10::Device device) : GeneratorImpl(device, CUDA_KEYS) {}
  void set_current_seed(uint64_t given) override { value = given; }
  uint64_t current_seed() const override { return value; }
  uint64_t seed() override { return value; }
  void set_offset(uint64_t) override {}
  uint64_t get_offset() const override { return 0; }
  void set_state(const c10::TensorImpl&) override {}
  c10::intrusive_ptr<c10::TensorImpl> get_state() const override { return {}; }
  Random* clone_impl() const override { return new Random(device()); }
  uint64_t value = 0;
};

struct Hooks final : at::CUDAHooksInterface {
  explicit Hooks(at::CUDAHooksArgs) {}
  void init() const override {}
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasCUDA() const override { return true; }
  int getNumGPUs() const override { return DEVICES; }
  c10::DeviceIndex deviceCount() const override { return DEVICES; }
  bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
  c10::Allocator* getPinnedMemoryAllocator() const override { return &pinned; }
  const at::Generator& getDefaultGenerator(c10::DeviceIndex index) const override {
    static const at::Generator all[] = {at::make_generator<Random>(c10::Device(c10::kCUDA, 0)),
                                        at::make_generator<Random>(c10::Device(c10::kCUDA, 1))};
    return all[index];
  }
};

// Operators

at::Tensor onHost(const at::Tensor& tensor) {
  if (!tensor.is_cuda()) return tensor;
  awaitAllReduces(tensor);
  auto options = at::TensorOptions().dtype(tensor.dtype());
  return tensor.numel() == 0 ? at::empty(tensor.sizes(), options) : at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), options);
}

using Type = std::optional<at::ScalarType>;
using Layout = std::optional<at::Layout>;
using Place = std::optional<at::Device>;

at::Tensor empty(at::IntArrayRef size, Type type, Layout, Place place, std::optional<bool>, std::optional<at::MemoryFormat> format) {
  c10::OptionalDeviceGuard guard(place && place->has_index() ? place : std::nullopt);
  return at::detail::empty_generic(size, &memory, CUDA_KEYS, c10::dtype_or_default(type), format);
}

at::Tensor emptyStrided(at::IntArrayRef size, at::IntArrayRef stride, Type type, Layout, Place place, std::optional<bool>) {
  c10::OptionalDeviceGuard guard(place && place->has_index() ? place : std::nullopt);
  return at::detail::empty_strided_generic(size, stride, &memory, CUDA_KEYS, c10::dtype_or_default(type));
}

at::Tensor& copy(at::Tensor& into, const at::Tensor& from, bool nonBlocking) {
  bool queued = from.is_cuda() || (nonBlocking && from.storage().data_ptr().get_deleter() == releasePinned);
  waits += !into.is_cuda() || !queued;
  onHost(into).copy_(onHost(from));
  return into;
}

// It loses the contents, which no operator that resizes its output needs.
const at::Tensor& reallocate(const at::Tensor& tensor, at::IntArrayRef size, std::optional<at::MemoryFormat> format) {
  if (tensor.sizes() != size) {
    at::Tensor fresh = empty(size, tensor.scalar_type(), {}, tensor.device(), {}, format);
    tensor.unsafeGetTensorImpl()->set_storage_keep_dtype(fresh.storage());
    tensor.unsafeGetTensorImpl()->set_sizes_and_strides(fresh.sizes(), fresh.strides());
  }
  return tensor;
}

template <typename Change>
c10::IValue eachTensor(const c10::IValue& value, Change change) {
  if (value.isTensor()) return value.toTensor().defined() ? c10::IValue(change(value.toTensor())) : value;
  if (!value.isList()) return value;
  c10::impl::GenericList changed(value.toList().elementType());
  for (const c10::IValue& element : value.toListRef()) changed.push_back(eachTensor(element, change));
  return changed;
}

void onCpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  static const std::set<std::string> WAITING = {"aten::_local_scalar_dense", "aten::equal", "aten::nonzero", "aten::masked_select",
                                                "aten::_unique2", "aten::unique_dim", "aten::unique_consecutive", "aten::bincount"};
  const auto& schema = op.schema();
  deadlocks += unmatched;  // A real operator takes its result's memory before it is queued.
  waits += WAITING.count(schema.name());
  size_t first = stack->size() - schema.arguments().size();
  std::vector<c10::IValue> given(stack->begin() + first, stack->end());
  Place place;
  for (size_t i = 0; i < given.size(); i++) {
    bool mayBeScalar = schema.name().find("_fused_") == std::string::npos && schema.name().find("_amp_") == std::string::npos;
    auto require = [&](at::Device device) {
      TORCH_CHECK(!place || *place == device, "Expected all tensors to be on the same device, but found ", *place, " and ", device, " in ", schema.name());
      place = device;
    };
    (*stack)[first + i] = eachTensor(given[i], [&](const at::Tensor& tensor) {
      if (tensor.is_cuda() || tensor.dim() > 0 || !mayBeScalar) require(tensor.device());
      // An operator may resize its output on the way.
      return schema.arguments()[i].is_out() ? at::empty_like(onHost(tensor)) : onHost(tensor);
    });
    if (given[i].isGenerator()) {
      require(given[i].toGenerator().device());
      (*stack)[first + i] = at::detail::createCPUGenerator(given[i].toGenerator().current_seed());
    } else if (given[i].isDevice()) {
      place = given[i].toDevice();
      (*stack)[first + i] = c10::Device(c10::kCPU);
    }
  }
  // An operator with several outputs returns references to arguments that it has dropped.
  std::vector<c10::IValue> alive(stack->begin() + first, stack->end());
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
  auto denseToDevice = [&](const at::Tensor& result) {
    bool dense = result.is_non_overlapping_and_dense();
    at::Tensor moved = dense ? emptyStrided(result.sizes(), result.strides(), result.scalar_type(), {}, place, {})
                             : empty(result.sizes(), result.scalar_type(), {}, place, {}, {});
    onHost(moved).copy_(result);
    return moved;
  };
  // A bag's backward pass returns a sparse gradient.
  auto toDevice = [&](const at::Tensor& result) {
    if (!result.is_sparse()) return denseToDevice(result);
    return at::_sparse_coo_tensor_unsafe(denseToDevice(result._indices()), denseToDevice(result._values()), result.sizes(),
                                         result.options().device(*place));
  };
  for (size_t r = 0; r < schema.returns().size(); r++) {
    c10::IValue& result = (*stack)[first + r];
    const c10::AliasInfo* alias = schema.returns()[r].alias_info();
    if (alias == nullptr) {
      result = eachTensor(result, toDevice);
      continue;
    }
    TORCH_CHECK(alias->isWrite(), "the simulated GPU lacks the view ", schema.name());
    for (size_t i = 0; i < given.size(); i++) {
      const c10::AliasInfo* other = schema.arguments()[i].alias_info();
      if (other != nullptr && *other == *alias) {
        if (schema.arguments()[i].is_out()) {
          onHost(reallocate(given[i].toTensor(), result.toTensor().sizes(), {})).copy_(result.toTensor());
        }
        result = given[i];
      }
    }
  }
}

}  // namespace

namespace at {
C10_REGISTER_CLASS(CUDAHooksRegistry, CUDAHooks, Hooks)
}

TORCH_LIBRARY_IMPL(_, CUDA, m) { m.fallback(torch::CppFunction::makeFromBoxedFunction<&onCpu>()); }

TORCH_LIBRARY_IMPL(aten, CUDA, m) {
  m.impl("empty.memory_format", empty);
  m.impl("empty_strided", emptyStrided);
  m.impl("copy_", copy);
  m.impl("resize_", reallocate);
  m.impl("as_strided", at::native::as_strided_tensorimpl);
  m.impl("view", at::native::view);
  m.impl("_reshape_alias", at::native::_reshape_alias);
  m.impl("unfold", at::native::unfold);
}

TORCH_LIBRARY_IMPL(aten, SparseCUDA, m) {
  m.impl("_sparse_coo_tensor_with_dims_and_tensors", at::native::new_with_dims_and_tensor_sparse_symint);
  m.impl("_indices", at::native::_indices_sparse);
  m.impl("_values", at::native::_values_sparse);
  m.impl("_nnz", at::native::_nnz_sparse);
  m.impl("sparse_dim", at::native::sparse_dim_sparse);
  m.impl("dense_dim", at::native::dense_dim_sparse);
  m.impl("is_coalesced", at::native::is_coalesced_sparse);
}

// The driver. SIMULATED_CAPABILITY is the major compute capability.

extern "C" {
int Agent_OnLoad(void*, char*, void*) { return 0; }
int cuInit(unsigned) { return 0; }
int cuDeviceGetCount(int* count) { return *count = DEVICES, 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char* name, int length, int) { return std::strncpy(name, "simulated", length), 0; }
int cuDeviceGetUuid(char* uuid, int device) { return std::memset(uuid, 1 + device, 16), 0; }
int cuDeviceGetAttribute(int* value, int attribute, int) {
  constexpr int CAPABILITY_MAJOR = 75;
  const char* major = std::getenv("SIMULATED_CAPABILITY");
  return *value = attribute != CAPABILITY_MAJOR ? 0 : major ? std::atoi(major) : 9, 0;
}
int cuMemGetInfo_v2(int64_t* available, int64_t* total) { return *available = MEMORY - used, *total = MEMORY, 0; }
int64_t simulatedWaits() { return waits; }
int64_t simulatedDeadlocks() { return deadlocks; }
void simulatedUnmatched(int now) { unmatched = now; }
void simulatedHold(int device, int change) {
  std::lock_guard lock(holding);
  holds[device] += change;
  released.notify_all();
}
}
