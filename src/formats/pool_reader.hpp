#pragma once

#include "formats/site_file.hpp"
#include "formats/yaml_value.hpp"
#include "model/site.hpp"

namespace limber::formats {

const KeySet& pool_keys();

/// One member of `pools`. A local pool takes its defaults from `machine`.
Pool read_pool(const Value& value, Resources machine, SiteUse use);

}  // namespace limber::formats
