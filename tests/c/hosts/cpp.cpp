// A C++ host: handles in unique_ptrs, and lambdas as callbacks.
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>

#include "host.h"

namespace {

template <auto Free> struct Deleter {
  template <class T> void operator()(T *handle) const { Free(handle); }
};
using Task = std::unique_ptr<uvt_task_t, Deleter<uvt_task_free>>;
using Stream = std::unique_ptr<uvt_stream_t, Deleter<uvt_stream_free>>;
using Listener = std::unique_ptr<uvt_listener_t, Deleter<uvt_listener_free>>;
using Bytes = std::unique_ptr<char, Deleter<uvt_free>>;
using Callback = std::function<void(uvt_task_t *)>;

void then(Task task, Callback callback) {
  auto call = [](uvt_task_t *ended, int status, void *context) noexcept {
    std::unique_ptr<Callback> owned(static_cast<Callback *>(context));
    OK(status);
    (*owned)(ended);
  };
  OK(uvt_task_then(task.release(), nullptr, call, new Callback(std::move(callback))));
}

Stream take_stream(uvt_task_t *task) {
  uvt_stream_t *stream;
  OK(uvt_task_take_stream(task, &stream));
  return Stream(stream);
}

std::string take_text(uvt_task_t *task) {
  char *data;
  size_t length;
  OK(uvt_task_take_bytes(task, &data, &length));
  return std::string(Bytes(data).get(), length);
}

void send_line(const Stream &stream, std::string line) {
  line += '\n';
  uvt_task_free(uvt_stream_send(stream.get(), line.data(), line.size()));
}

Task read_line(const Stream &stream) { return Task(uvt_stream_read_line(stream.get(), 64)); }

// Static, so that it is freed after main has returned.
Listener listener;

}  // namespace

int main() {
  uvt_listener_t *raw;
  OK(uvt_tcp_listen("127.0.0.1", 0, &raw));
  listener.reset(raw);

  const auto main_thread = std::this_thread::get_id();
  Stream client, server;
  std::string reply;
  then(Task(uvt_listener_accept(listener.get())), [&](uvt_task_t *accepted) {
    server = take_stream(accepted);
    then(read_line(server), [&](uvt_task_t *line) { send_line(server, take_text(line) + " back"); });
  });
  then(Task(uvt_tcp_connect("127.0.0.1", port_of(listener.get()))), [&](uvt_task_t *connected) {
    client = take_stream(connected);
    send_line(client, "hello");
    then(read_line(client), [&](uvt_task_t *line) {
      CHECK(std::this_thread::get_id() == main_thread);
      reply = take_text(line);
    });
  });
  OK(uvt_run(nullptr));
  CHECK(reply == "hello back");

  // The host's exceptions still unwind, and close a stream on their way.
  try {
    Stream doomed = std::move(client);
    Task pending = read_line(doomed);
    throw std::runtime_error("unwind");
  } catch (const std::runtime_error &) {
  }
  CHECK_EQ(uvt_task_wait(read_line(server).get(), -1), UVT_EOF);
}
