#include "core/graph/data_type.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>

namespace opscope {
namespace {

constexpr auto table = std::to_array<DataTypeInfo>({
    {DataType::Half, "f16", "HALF", 2},
    {DataType::BFloat16, "bf16", "BFLOAT16", 2},
    {DataType::Float, "f32", "FLOAT", 4},
    {DataType::Double, "f64", "DOUBLE", 8},
    {DataType::Fp8E4M3, "f8e4m3", "FP8_E4M3", 1},
    {DataType::Fp8E5M2, "f8e5m2", "FP8_E5M2", 1},
    {DataType::Int8, "i8", "INT8", 1},
    {DataType::UInt8, "u8", "UINT8", 1},
    {DataType::Int32, "i32", "INT32", 4},
    {DataType::Int64, "i64", "INT64", 8},
    {DataType::Boolean, "bool", "BOOLEAN", 1},
});

} // namespace

std::span<const DataTypeInfo> dataTypes()
{
    return table;
}

const DataTypeInfo& info(DataType type)
{
    return *std::ranges::find(table, type, &DataTypeInfo::type);
}

std::string name(DataType type)
{
    return std::string(info(type).name);
}

std::optional<DataType> findDataType(std::string_view text)
{
    const std::string wanted = lowered(text);
    for (const auto& entry : table) {
        if (wanted == entry.name || wanted == lowered(entry.frontendName)) {
            return entry.type;
        }
    }
    return std::nullopt;
}

} // namespace opscope
