#pragma once

#include "core/base/result.h"

#include <filesystem>
#include <string_view>

namespace opscope {

inline constexpr std::size_t maxFileBytes = std::size_t{128} << 20U;

/// Reads a whole file, or standard input for "-".
Result<std::string> readFile(const std::filesystem::path& path);

/// Replaces the file in one step: after a crash or a full disk, the old content is whole.
Result<> writeFile(const std::filesystem::path& path, std::string_view content);

/// Says in advance whether writeFile() could work, so that a long run is not made for nothing.
Result<> checkWritable(const std::filesystem::path& path);

/// False, with errno set, if not everything could be written.
bool writeAll(int fd, std::string_view content);

std::filesystem::path executableDirectory();

} // namespace opscope
