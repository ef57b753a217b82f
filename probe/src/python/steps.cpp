// The two calls that mark each of vLLM's steps, as Python's own functions. Through ctypes they would take a good part
// of a percent of a step, since its code is in no cache after a wait for the GPU.
#include <array>
#include <cstdint>

#include "os/os.h"
#include "python/interpreter.h"

// events/batches.cpp describes these.
GPUSPAN_EXPORT uint64_t gpuspan_python_step_start(const char* phase, const char* model, const char* keys,
                                                  const char* tokens, const char* phases, uint32_t count);
GPUSPAN_EXPORT void gpuspan_python_step_end(uint64_t step);

namespace gpuspan::python {
namespace {

// Takes a tuple of five of bytes and a count, and returns the step's id.
PyObject* Start(PyObject* /*none*/, PyObject* batch) {
  const Functions& py = Python();
  std::array<const char*, 5> texts{};
  PyObject* count = py.PyTuple_GetItem(batch, texts.size());
  if (count == nullptr) return nullptr;
  for (size_t i = 0; i < texts.size(); i++) {
    texts[i] = py.PyBytes_AsString(py.PyTuple_GetItem(batch, static_cast<ssize_t>(i)));
    if (texts[i] == nullptr) return nullptr;
  }
  const auto [phase, model, keys, tokens, phases] = texts;
  const auto requests = static_cast<uint32_t>(py.PyLong_AsUnsignedLongLongMask(count));
  if (py.PyErr_Occurred() != nullptr) return nullptr;
  return py.PyLong_FromLong(static_cast<long>(gpuspan_python_step_start(phase, model, keys, tokens, phases, requests)));
}

PyObject* End(PyObject* none, PyObject* step) {
  const Functions& py = Python();
  const uint64_t id = py.PyLong_AsUnsignedLongLongMask(step);
  if (py.PyErr_Occurred() != nullptr) return nullptr;
  gpuspan_python_step_end(id);
  py.Py_IncRef(none);
  return none;
}

}  // namespace

// For the Python SDK alone. Takes None, and returns the functions that start and end a step.
GPUSPAN_EXPORT PyObject* gpuspan_python_step_functions(PyObject* none) {
  static Method start_method{"gpuspan_step_start", Start};
  static Method end_method{"gpuspan_step_end", End};
  const Functions& py = Python();
  if (!py.complete) return nullptr;
  const Owned start(py, py.PyCFunction_NewEx(reinterpret_cast<PyMethodDef*>(&start_method), none, nullptr));
  const Owned end(py, py.PyCFunction_NewEx(reinterpret_cast<PyMethodDef*>(&end_method), none, nullptr));
  return start != nullptr && end != nullptr ? py.PyTuple_Pack(2, +start, +end) : nullptr;
}

}  // namespace gpuspan::python
