// What aotc.load builds into a model's shared library. It declares the few functions of Python's
// stable ABI that it calls, so that it builds without Python's headers.
#include <pthread.h>

#include <mutex>

#include "harness/harness.h"

extern "C" {

struct PyObject;
struct PyBuffer {
  void* data;
  PyObject* owner;
  ptrdiff_t bytes;
  void* rest[8];  // Room for the fields of Py_buffer that are not read.
};
PyObject* PyList_GetItem(PyObject* list, ptrdiff_t index);
int PyObject_GetBuffer(PyObject* object, PyBuffer* buffer, int flags);
void PyBuffer_Release(PyBuffer* buffer);
void* PyEval_SaveThread();
void PyEval_RestoreThread(void* thread);
}

namespace {

using namespace aotc_harness;

constexpr int kPorts = kInputs + kOutputs;

// Each load has its own library. Pages that no run has touched take no memory. The spare byte is
// there because an array cannot be empty.
alignas(kCacheLine) unsigned char arena[kArenaBytes + 1];
alignas(kCacheLine) unsigned char state[kStateBytes + 1];
std::mutex turn;

// A fork waits for its turn, so that the child starts between two calls.
[[gnu::constructor]] void PrepareForForks() {
  pthread_atfork([] { turn.lock(); }, [] { turn.unlock(); },
                 [] {
                   ForgetThreads();
                   turn.unlock();
                 });
}

// Other Python threads go on meanwhile.
template <typename Work>
void InTurn(Work work) {
  void* const thread = PyEval_SaveThread();
  {
    const std::lock_guard<std::mutex> lock(turn);
    work();
  }
  PyEval_RestoreThread(thread);
}

aotc_status RunAll(const PyBuffer* buffers, ptrdiff_t runs) {
  aotc_status status = AOTC_OK;
  void* ports[kPorts];
  for (ptrdiff_t run = 0; run < runs && status == AOTC_OK; ++run) {
    for (int i = 0; i < kPorts; ++i) {
      ports[i] = static_cast<char*>(buffers[i].data) + run * (buffers[i].bytes / runs);
    }
    status = Run(arena, state, ports, ports + kInputs);
  }
  return status;
}

}  // namespace

extern "C" int aotc_python_can_run() { return aotc_cpu_has(kCpuFeatures); }

extern "C" void aotc_python_reset() {
  InTurn([] { Reset(state); });
}

// Call it before the library is unloaded.
extern "C" void aotc_python_close() { StopThreads(); }

// `arrays` lists the inputs and the outputs. Returns null, or what went wrong.
extern "C" const char* aotc_python_run(PyObject* arrays, ptrdiff_t runs) {
  PyBuffer buffers[kPorts];
  int held = 0;
  bool fits = true;
  for (; held < kPorts; ++held) {
    // A failure leaves an exception, which ctypes raises.
    if (PyObject_GetBuffer(PyList_GetItem(arrays, held), &buffers[held], 0) != 0) break;
    const size_t each = held < kInputs ? kInputBytes[held] : kOutputBytes[held - kInputs];
    fits &= static_cast<size_t>(buffers[held].bytes) == each * runs;
  }
  aotc_status status = AOTC_OK;
  if (held == kPorts && fits) InTurn([&] { status = RunAll(buffers, runs); });
  while (held > 0) PyBuffer_Release(&buffers[--held]);
  if (!fits) return "an array's size is not its port's";
  return status == AOTC_OK ? nullptr : aotc_status_text(status);
}
