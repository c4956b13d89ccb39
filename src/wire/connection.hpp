#pragma once

#include <functional>
#include <memory>

#include "wire/link.hpp"
#include "wire/tls.hpp"

namespace limber::wire {

/// A link from its first byte on: the TLS handshake, the greeting, and then frames.
///
/// The greeting is "limber" and the protocol's version in two bytes. A frame is its length in four bytes, and
/// then that many. Numbers are big-endian.
class Connection final : public Link {
 public:
  using OnOpen = std::function<void(const Result<>& opened)>;

  /// Takes the socket, which may still be connecting. `on_open` runs once, and never from within this call.
  /// Only after its success is this a Link.
  Connection(EventLoop& loop, int socket, std::unique_ptr<Tls> tls, OnOpen on_open);
  ~Connection() override;

  const Tls& tls() const;

  void start(Handlers handlers) override;
  void send(std::string_view frame) override;
  std::size_t unsent_bytes() const override;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace limber::wire
