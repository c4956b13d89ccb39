#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "wire/ticket.hpp"

struct ssl_st;

namespace limber::wire {

/// The other end of a loopback connection, written straight on sockets and OpenSSL so that it can do what a
/// Link never would. Its calls block.
class Peer {
 public:
  struct Offer {
    std::string identity = "worker";
    Secret secret{};
    bool only_tls_1_2 = false;
  };

  static Peer calling(std::uint16_t port);
  static Peer listening();
  /// Holds a port at which calls are refused.
  static Peer refusing();
  Peer(Peer&& other) noexcept;
  ~Peer();

  /// Of one that listens.
  std::uint16_t port() const;
  Peer accept() const;

  /// Each is true if the handshake succeeds.
  bool offer_key(const Offer& offer);
  bool accept_key(const Secret& secret);
  bool present_certificate();

  /// Encrypted, after a handshake.
  void send(std::string_view bytes) const;
  /// Until the other end closes, or `most` have come.
  std::string receive(std::size_t most = std::string::npos) const;
  /// Does not block.
  bool was_hung_up_on() const;
  /// The name of the key exchange, such as "X25519".
  std::string key_exchange() const;

 private:
  explicit Peer(int socket) : socket_(socket) {}
  void begin_tls();

  int socket_;
  ssl_st* ssl_ = nullptr;
};

}  // namespace limber::wire
