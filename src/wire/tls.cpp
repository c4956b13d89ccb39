#include "wire/tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>
#include <stdexcept>

namespace limber::wire {
namespace {

constexpr const char* kSuiteName = "TLS_AES_128_GCM_SHA256";
constexpr std::array<unsigned char, 2> kSuiteCode{0x13, 0x01};

std::string_view identity_of(Role role) {
  return role == Role::kWorker ? "worker" : "control";
}

/// For calls that fail only when memory runs out.
void require(bool succeeded) {
  if (!succeeded) {
    throw std::runtime_error("cannot set up TLS");
  }
}

}  // namespace

struct Tls::Callbacks {
  static int read(BIO* bio, char* data, std::size_t size, std::size_t* taken) {
    std::string_view& input = static_cast<Tls*>(BIO_get_data(bio))->input_;
    BIO_clear_retry_flags(bio);
    if (input.empty()) {
      BIO_set_retry_read(bio);
      return 0;
    }
    *taken = input.copy(data, size);
    input.remove_prefix(*taken);
    return 1;
  }

  static int write(BIO* bio, const char* data, std::size_t size, std::size_t* written) {
    static_cast<Tls*>(BIO_get_data(bio))->output_->append(data, size);
    *written = size;
    return 1;
  }

  static long control(BIO* /*bio*/, int command, long /*number*/, void* /*pointer*/) {
    return command == BIO_CTRL_FLUSH ? 1 : 0;
  }

  /// OpenSSL takes a pre-shared key in the form of a session to resume.
  static int make_key(SSL* ssl, const Tls& tls, SSL_SESSION** session) {
    const Secret& secret = tls.role_ == Role::kWorker ? tls.secrets_.worker : tls.secrets_.control;
    std::unique_ptr<SSL_SESSION, decltype(&SSL_SESSION_free)> key(SSL_SESSION_new(), SSL_SESSION_free);
    if (!key || SSL_SESSION_set1_master_key(key.get(), secret.data(), secret.size()) != 1 ||
        SSL_SESSION_set_cipher(key.get(), SSL_CIPHER_find(ssl, kSuiteCode.data())) != 1 ||
        SSL_SESSION_set_protocol_version(key.get(), TLS1_3_VERSION) != 1) {
      return 0;
    }
    *session = key.release();
    return 1;
  }

  static int offer_key(SSL* ssl, const EVP_MD* /*digest*/, const unsigned char** identity, std::size_t* size,
                       SSL_SESSION** session) {
    const auto& tls = *static_cast<Tls*>(SSL_get_app_data(ssl));
    *identity = reinterpret_cast<const unsigned char*>(identity_of(tls.role_).data());
    *size = identity_of(tls.role_).size();
    return make_key(ssl, tls, session);
  }

  static int find_key(SSL* ssl, const unsigned char* identity, std::size_t size, SSL_SESSION** session) {
    auto& tls = *static_cast<Tls*>(SSL_get_app_data(ssl));
    for (const Role role : {Role::kWorker, Role::kControl}) {
      if (identity_of(role) == std::string_view(reinterpret_cast<const char*>(identity), size)) {
        tls.role_ = role;
        return make_key(ssl, tls, session);
      }
    }
    return 0;
  }

  /// A server may ignore the key and present a certificate instead.
  static int refuse_certificate(X509_STORE_CTX* /*store*/, void* /*argument*/) { return 0; }

  static SSL_CTX* make_context() {
    // The machine's openssl.cnf could name modules, which a static program cannot load. The rest saves time.
    require(OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_LOAD_SSL_STRINGS |
                                 OPENSSL_INIT_NO_LOAD_CRYPTO_STRINGS | OPENSSL_INIT_NO_ATEXIT,
                             nullptr) == 1);
    SSL_CTX* context = SSL_CTX_new(TLS_method());
    require(context != nullptr && SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1 &&
            SSL_CTX_set_ciphersuites(context, kSuiteName) == 1 &&
            SSL_CTX_set1_groups_list(context, "X25519") == 1 && SSL_CTX_set_num_tickets(context, 0) == 1);
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_cert_verify_callback(context, refuse_certificate, nullptr);
    return context;
  }

  static BIO_METHOD* make_transport() {
    BIO_METHOD* method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "limber");
    require(method != nullptr);
    BIO_meth_set_read_ex(method, read);
    BIO_meth_set_write_ex(method, write);
    BIO_meth_set_ctrl(method, control);
    return method;
  }
};

Tls::Tls(Role role, const Listener::Secrets& secrets) : role_(role), secrets_(secrets) {
  static SSL_CTX* const context = Callbacks::make_context();
  static const BIO_METHOD* const transport = Callbacks::make_transport();
  ssl_ = SSL_new(context);
  BIO* bio = BIO_new(transport);
  require(ssl_ != nullptr && bio != nullptr);
  BIO_set_data(bio, this);
  SSL_set_bio(ssl_, bio, bio);
  SSL_set_app_data(ssl_, this);
}

Tls::~Tls() {
  SSL_free(ssl_);
}

std::unique_ptr<Tls> Tls::client(Role role, const Secret& secret) {
  std::unique_ptr<Tls> tls(new Tls(role, {.worker = secret, .control = secret}));
  SSL_set_psk_use_session_callback(tls->ssl_, Callbacks::offer_key);
  SSL_set_verify(tls->ssl_, SSL_VERIFY_PEER, nullptr);
  SSL_set_connect_state(tls->ssl_);
  return tls;
}

std::unique_ptr<Tls> Tls::server(const Listener::Secrets& secrets) {
  std::unique_ptr<Tls> tls(new Tls(Role::kWorker, secrets));
  SSL_set_psk_find_session_callback(tls->ssl_, Callbacks::find_key);
  SSL_set_accept_state(tls->ssl_);
  return tls;
}

bool Tls::receive(std::string_view sealed, std::string& plain, std::string& answer) {
  input_ = sealed;
  output_ = &answer;
  // Errors are kept for each thread, and one that another session left would count against this one.
  ERR_clear_error();
  if (!established_) {
    const int result = SSL_do_handshake(ssl_);
    if (result != 1) {
      return SSL_get_error(ssl_, result) == SSL_ERROR_WANT_READ;
    }
    if (!peer_showed_secret()) {
      return false;
    }
    established_ = true;
  }
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;
  while (!input_.empty()) {
    std::size_t size = 0;
    if (SSL_read_ex(ssl_, record.data(), record.size(), &size) != 1) {
      return SSL_get_error(ssl_, 0) == SSL_ERROR_WANT_READ;
    }
    plain.append(record.data(), size);
  }
  return true;
}

bool Tls::seal(std::string_view plain, std::string& sealed) {
  input_ = {};
  output_ = &sealed;
  const std::size_t records = plain.size() / SSL3_RT_MAX_PLAIN_LENGTH + 1;
  sealed.reserve(sealed.size() + plain.size() + records * SSL3_RT_SEND_MAX_ENCRYPTED_OVERHEAD);
  std::size_t written = 0;
  return SSL_write_ex(ssl_, plain.data(), plain.size(), &written) == 1;
}

bool Tls::peer_showed_secret() const {
  return SSL_session_reused(ssl_) == 1;
}

}  // namespace limber::wire
