#include "wire/endpoint.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <future>
#include <system_error>
#include <thread>

namespace limber::wire {
namespace {

Endpoints resolve(const std::string& name, std::uint16_t port, int flags) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(name.c_str(), std::to_string(port).c_str(), &hints, &found); error != 0) {
    return fail(gai_strerror(error));
  }
  std::vector<Endpoint> endpoints;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    Endpoint& endpoint = endpoints.emplace_back();
    endpoint.size = entry->ai_addrlen;
    std::memcpy(&endpoint.storage, entry->ai_addr, entry->ai_addrlen);
  }
  freeaddrinfo(found);
  return endpoints;
}

}  // namespace

std::optional<Endpoint> Endpoint::parse(const std::string& address, std::uint16_t port) {
  const Endpoints endpoints = resolve(address, port, AI_NUMERICHOST);
  return endpoints ? std::optional(endpoints->front()) : std::nullopt;
}

int Endpoint::open_socket() const {
  return socket(storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

Result<std::unique_ptr<ReadWatch>> look_up(EventLoop& loop, const std::string& name, std::uint16_t port,
                                           std::function<void(Endpoints)> on_done) {
  // The thread may outlive the loop, so it tells of its end by closing a pipe.
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return fail(std::generic_category().message(errno));
  }
  std::promise<Endpoints> promise;
  auto watch = std::make_unique<ReadWatch>(
      loop, ends[0], [answer = promise.get_future().share(), on_done = std::move(on_done)] {
        if (answer.wait_for(0s) == std::future_status::ready) {
          on_done(answer.get());
        }
      });
  try {
    std::thread([promise = std::move(promise), name, port, end = ends[1]]() mutable {
      promise.set_value(resolve(name, port, 0));
      close(end);
    }).detach();
  } catch (const std::system_error& error) {
    close(ends[1]);
    return fail(error.code().message());
  }
  return watch;
}

}  // namespace limber::wire
