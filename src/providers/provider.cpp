#include "providers/provider.hpp"

#include <fmt/format.h>

#include "providers/local_provider.hpp"

namespace limber::providers {

Result<std::unique_ptr<Provider>> make_provider(const Pool& pool, const Context& context) {
  if (pool.provider == "local") {
    return std::make_unique<LocalProvider>(pool, context);
  }
  return fail(fmt::format(R"(pool "{}" has the provider "{}", which is not supported yet)", pool.name,
                          printable(pool.provider)));
}

}  // namespace limber::providers
