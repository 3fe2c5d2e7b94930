#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace opscope {

enum class DataType { Half, BFloat16, Float, Double, Fp8E4M3, Fp8E5M2, Int8, UInt8, Int32, Int64, Boolean };

struct DataTypeInfo {
    DataType type;
    std::string_view name;         ///< In documents and on screen: "f16".
    std::string_view frontendName; ///< In frontend JSON: "HALF".
    int bytes;                     ///< cuDNN packs booleans into bits; one byte each is an upper bound.
};

std::span<const DataTypeInfo> dataTypes();
const DataTypeInfo& info(DataType type);
std::string name(DataType type);

/// Takes either spelling, in any case.
std::optional<DataType> findDataType(std::string_view text);

} // namespace opscope
