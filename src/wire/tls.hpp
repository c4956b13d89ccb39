#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "wire/link.hpp"
#include "wire/ticket.hpp"

struct ssl_st;

namespace limber::wire {

/// One end of a TLS 1.3 session, with no I/O of its own. The role's secret is an external pre-shared key and
/// the role's name its identity; an X25519 exchange on top gives forward secrecy. There are no certificates.
class Tls {
 public:
  static std::unique_ptr<Tls> client(Role role, const Secret& secret);
  static std::unique_ptr<Tls> server(const Listener::Secrets& secrets);
  Tls(const Tls&) = delete;
  Tls& operator=(const Tls&) = delete;
  ~Tls();

  /// Takes bytes from the peer, and appends what they carry to `plain` and the handshake's next step to
  /// `answer`. A client starts with no bytes. False if the session has failed.
  bool receive(std::string_view sealed, std::string& plain, std::string& answer);
  /// Appends to `sealed`. Only once established().
  bool seal(std::string_view plain, std::string& sealed);

  /// The peer's first message was made with the secret. Until established(), it could be a replay.
  bool peer_showed_secret() const;
  bool established() const { return established_; }
  Role role() const { return role_; }

 private:
  struct Callbacks;

  Tls(Role role, const Listener::Secrets& secrets);

  ssl_st* ssl_;
  Role role_;
  Listener::Secrets secrets_;
  bool established_ = false;
  /// What OpenSSL reads from and writes to during one call.
  std::string_view input_;
  std::string* output_ = nullptr;
};

}  // namespace limber::wire
