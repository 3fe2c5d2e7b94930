#pragma once

#include <cstdlib>
#include <string>

namespace opscope {

/// Empty if it is not set.
inline std::string environmentVariable(const char* name)
{
    const char* value = std::getenv(name);
    return value ? value : "";
}

} // namespace opscope
