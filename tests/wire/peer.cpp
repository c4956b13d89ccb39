#include "peer.hpp"

#include <netinet/in.h>
#include <openssl/ssl.h>
#include <openssl/x509.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

namespace limber::wire {
namespace {

void check(bool succeeded, const char* what) {
  if (!succeeded) {
    throw std::system_error(errno, std::generic_category(), what);
  }
}

sockaddr_in loopback(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

/// Gives up in the end, so that a failing test does not hang.
int open_socket() {
  const int socket = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  check(socket >= 0, "socket");
  const timeval patience{.tv_sec = 60};
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  return socket;
}

SSL_SESSION* key_of(SSL* ssl) {
  const Secret& secret = static_cast<const Peer::Offer*>(SSL_get_app_data(ssl))->secret;
  constexpr std::array<unsigned char, 2> kAes128{0x13, 0x01};
  SSL_SESSION* key = SSL_SESSION_new();
  SSL_SESSION_set1_master_key(key, secret.data(), secret.size());
  SSL_SESSION_set_cipher(key, SSL_CIPHER_find(ssl, kAes128.data()));
  SSL_SESSION_set_protocol_version(key, TLS1_3_VERSION);
  return key;
}

}  // namespace

Peer Peer::calling(std::uint16_t port) {
  Peer peer(open_socket());
  const sockaddr_in address = loopback(port);
  check(connect(peer.socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0, "connect");
  return peer;
}

Peer Peer::refusing() {
  Peer peer(open_socket());
  const sockaddr_in address = loopback(0);
  check(bind(peer.socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0, "bind");
  return peer;
}

Peer Peer::listening() {
  Peer peer = refusing();
  check(listen(peer.socket_, 8) == 0, "listen");
  return peer;
}

Peer::Peer(Peer&& other) noexcept
    : socket_(std::exchange(other.socket_, -1)), ssl_(std::exchange(other.ssl_, nullptr)) {}

Peer::~Peer() {
  SSL_free(ssl_);
  close(socket_);
}

std::uint16_t Peer::port() const {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  getsockname(socket_, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin_port);
}

Peer Peer::accept() const {
  return Peer(accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC));
}

void Peer::begin_tls() {
  // For this thread alone: a link that raises SIGPIPE must still end the test.
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

  SSL_CTX* context = SSL_CTX_new(TLS_method());
  ssl_ = SSL_new(context);
  SSL_CTX_free(context);
  SSL_set_fd(ssl_, socket_);
}

bool Peer::offer_key(const Offer& offer) {
  begin_tls();
  SSL_set_app_data(ssl_, &offer);
  SSL_set_options(ssl_, SSL_OP_ALLOW_NO_DHE_KEX);
  SSL_set_max_proto_version(ssl_, offer.only_tls_1_2 ? TLS1_2_VERSION : TLS1_3_VERSION);
  if (!offer.identity.empty()) {
    SSL_set_psk_use_session_callback(
        ssl_, [](SSL* ssl, const EVP_MD*, const unsigned char** name, std::size_t* size, SSL_SESSION** key) {
          const std::string& identity = static_cast<const Offer*>(SSL_get_app_data(ssl))->identity;
          *name = reinterpret_cast<const unsigned char*>(identity.data());
          *size = identity.size();
          *key = key_of(ssl);
          return 1;
        });
  }
  return SSL_connect(ssl_) == 1;
}

bool Peer::accept_key(const Secret& secret) {
  begin_tls();
  const Offer offer{.secret = secret};
  SSL_set_app_data(ssl_, &offer);
  SSL_set_psk_find_session_callback(ssl_, [](SSL* ssl, const unsigned char*, std::size_t, SSL_SESSION** key) {
    *key = key_of(ssl);
    return 1;
  });
  return SSL_accept(ssl_) == 1;
}

bool Peer::present_certificate() {
  begin_tls();
  EVP_PKEY* key = EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519");
  X509* certificate = X509_new();
  X509_gmtime_adj(X509_getm_notBefore(certificate), 0);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
  X509_set_pubkey(certificate, key);
  X509_sign(certificate, key, nullptr);
  check(SSL_use_cert_and_key(ssl_, certificate, key, nullptr, 1) == 1, "certificate");
  X509_free(certificate);
  EVP_PKEY_free(key);
  return SSL_accept(ssl_) == 1;
}

void Peer::send(std::string_view bytes) const {
  if (ssl_ != nullptr) {
    SSL_write(ssl_, bytes.data(), static_cast<int>(bytes.size()));
  } else {
    ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }
}

std::string Peer::receive(std::size_t most) const {
  std::string bytes;
  std::array<char, 1024> piece{};
  while (bytes.size() < most) {
    const std::size_t wanted = std::min(piece.size(), most - bytes.size());
    const ssize_t size = ssl_ != nullptr ? SSL_read(ssl_, piece.data(), static_cast<int>(wanted))
                                         : recv(socket_, piece.data(), wanted, 0);
    if (size <= 0) {
      break;
    }
    bytes.append(piece.data(), size);
  }
  return bytes;
}

bool Peer::was_hung_up_on() const {
  pollfd hang_up{.fd = socket_, .events = POLLRDHUP};
  return poll(&hang_up, 1, 0) == 1;
}

std::string Peer::key_exchange() const {
  EVP_PKEY* key = nullptr;
  if (SSL_get_peer_tmp_key(ssl_, &key) != 1) {
    return "none";
  }
  std::string name = EVP_PKEY_get0_type_name(key);
  EVP_PKEY_free(key);
  return name;
}

}  // namespace limber::wire
