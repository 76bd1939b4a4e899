// The C API's sessions, device tensors and futures.
#include "api/handles.hpp"
#include "api/reports.hpp"
#include "schedule/run_thread.hpp"
#include "schedule/session.hpp"

namespace core = tenon::core;
using namespace tenon::api;

struct tenon_session {
  core::Session session;
};

struct tenon_future {
  std::shared_ptr<const core::Completion> completion;
};

namespace {

core::Session& session_of(tenon_session* session) {
  return required(session, "session")->session;
}

const core::DeviceTensor& tensor_of(const tenon_device_tensor* tensor) {
  return *core::DeviceTensor::from_handle(tensor);
}

}  // namespace

tenon_error* tenon_session_create(const tenon_model* model, tenon_session** session) {
  return create(session,
                [&] { return new tenon_session{core::Session(required(model, "model")->model)}; });
}

void tenon_session_destroy(tenon_session* session) {
  delete session;
}

tenon_error* tenon_session_run(tenon_session* session, const tenon_tensor* inputs, size_t count) {
  return guarded([&] { session_of(session).run(given(inputs, count)); });
}

const tenon_tensor* tenon_session_output(const tenon_session* session, size_t index) {
  return element(session->session.outputs(), index);
}

void tenon_session_cancel(tenon_session* session) {
  session->session.cancel();
}

tenon_error* tenon_session_keep_on_device(tenon_session* session, size_t output, uint32_t keep) {
  const auto keeping = keep != 0 ? core::Keeping::OnDevice : core::Keeping::No;
  return guarded([&] { session_of(session).keep(output, keeping); });
}

tenon_error* tenon_session_keep_on_host(tenon_session* session, size_t output, uint32_t keep) {
  const auto keeping = keep != 0 ? core::Keeping::OnHost : core::Keeping::No;
  return guarded([&] { session_of(session).keep(output, keeping); });
}

tenon_error* tenon_session_device_output(const tenon_session* session, size_t index,
                                         const tenon_device_tensor** tensor) {
  return create(tensor, [&] {
    return required(session, "session")->session.device_output(index).detach()->handle();
  });
}

tenon_error* tenon_model_upload(const tenon_model* model, const tenon_tensor* source,
                                const tenon_device_tensor** tensor) {
  return create(tensor, [&] {
    const core::Backend& backend = required(model, "model")->model->backends()[0];
    return core::DeviceTensor::upload(backend, *required(source, "source")).detach()->handle();
  });
}

void tenon_device_tensor_retain(const tenon_device_tensor* tensor) {
  core::DeviceTensor::retain(core::DeviceTensor::from_handle(tensor));
}

void tenon_device_tensor_release(const tenon_device_tensor* tensor) {
  core::DeviceTensor::release(core::DeviceTensor::from_handle(tensor));
}

const tenon_tensor* tenon_device_tensor_describe(const tenon_device_tensor* tensor) {
  return &tensor_of(tensor).description();
}

const char* tenon_device_tensor_backend(const tenon_device_tensor* tensor) {
  return tensor_of(tensor).backend().name().c_str();
}

const char* tenon_device_tensor_device(const tenon_device_tensor* tensor) {
  return tensor_of(tensor).backend().device().name.c_str();
}

uint32_t tenon_device_tensor_is_on_device(const tenon_device_tensor* tensor) {
  return tensor_of(tensor).is_on_device() ? 1 : 0;
}

const void* tenon_device_tensor_data(const tenon_device_tensor* tensor) {
  return tensor_of(tensor).memory().data;
}

tenon_error* tenon_device_tensor_read(const tenon_device_tensor* tensor, void* destination,
                                      size_t bytes) {
  return guarded([&] {
    const core::DeviceTensor& source = tensor_of(required(tensor, "tensor"));
    if (bytes != source.bytes()) {
      throw core::invalid("the tensor has {} bytes, but the destination has {}", source.bytes(),
                          bytes);
    }
    source.read(bytes == 0 ? destination : required(destination, "destination"));
  });
}

tenon_error* tenon_session_run_inputs(tenon_session* session, const tenon_input* inputs,
                                      size_t count) {
  return guarded([&] { session_of(session).run_inputs(given(inputs, count)); });
}

tenon_error* tenon_session_trace(tenon_session* session, const tenon_input* inputs, size_t count,
                                 tenon_report** report) {
  return create(report, [&] {
    core::Trace trace;
    session_of(session).run_inputs(given(inputs, count), &trace);
    return new tenon_report{core::report_trace(session->session.model(), trace)};
  });
}

tenon_traffic tenon_session_traffic(const tenon_session* session) {
  const core::Traffic traffic = session->session.traffic();
  return {traffic.to_device_bytes, traffic.to_host_bytes};
}

tenon_error* tenon_session_submit(tenon_session* session, const tenon_input* inputs, size_t count,
                                  tenon_future** future) {
  return create(future, [&] {
    // First, since no run may start without a future to wait on.
    auto made = std::make_unique<tenon_future>();
    made->completion = session_of(session).submit(given(inputs, count));
    return made.release();
  });
}

uint32_t tenon_future_is_ready(const tenon_future* future) {
  return future->completion->is_ready() ? 1 : 0;
}

uint32_t tenon_future_wait_for(const tenon_future* future, double timeout_ms) {
  return future->completion->wait_for(timeout_ms) ? 1 : 0;
}

tenon_error* tenon_future_wait(const tenon_future* future) {
  return guarded([&] { required(future, "future")->completion->check(); });
}

double tenon_future_ms(const tenon_future* future) {
  return future->completion->wait();
}

void tenon_future_destroy(tenon_future* future) {
  if (future != nullptr) {
    future->completion->wait();
    delete future;
  }
}
