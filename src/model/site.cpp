#include "model/site.hpp"

#include <algorithm>
#include <limits>

namespace limber {

Duration Billing::billed(Duration held) const {
  return std::max((held + unit - Duration{1}) / unit * unit, minimum);
}

Money Billing::cost(Money hourly_price, Duration held) const {
  const __int128 hour = Duration{1h}.count();
  const __int128 exact = static_cast<__int128>(hourly_price.millionths) * billed(held).count();
  return {static_cast<std::int64_t>(
      std::min<__int128>((exact + hour / 2) / hour, std::numeric_limits<std::int64_t>::max()))};
}

}  // namespace limber
