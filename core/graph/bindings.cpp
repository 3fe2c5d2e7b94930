#include "core/graph/bindings.h"

#include "core/graph/catalogue.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>

namespace opscope {
namespace {

template <typename T>
std::string bytesOf(T value)
{
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <typename T>
std::string integerBytes(double value)
{
    // The largest int64 is not a double, and the nearest one is out of range.
    const double highest = std::nextafter(static_cast<double>(std::numeric_limits<T>::max()) + 1, 0.0);
    const auto lowest = static_cast<double>(std::numeric_limits<T>::min());
    return bytesOf(static_cast<T>(std::isnan(value) ? 0 : std::clamp(std::round(value), lowest, highest)));
}

/// Encodes a sign, an exponent and a mantissa of the given widths. `largest` is the bit pattern to saturate at.
std::uint16_t smallFloat(double value, int exponentBits, int mantissaBits, unsigned largest)
{
    const unsigned sign = std::signbit(value) ? 1U << (exponentBits + mantissaBits) : 0U;
    if (!std::isfinite(value)) {
        return static_cast<std::uint16_t>(sign | largest);
    }
    const int lowestExponent = 2 - (1 << (exponentBits - 1));
    const int exponent = value == 0 ? lowestExponent : std::max(std::ilogb(value), lowestExponent);
    // The leading 1 stays in the sum, where it adds to the exponent field; a carry from rounding does the same.
    const auto scaled = static_cast<unsigned>(std::nearbyint(std::ldexp(std::fabs(value), mantissaBits - exponent)));
    const unsigned bits = (static_cast<unsigned>(exponent - lowestExponent) << mantissaBits) + scaled;
    return static_cast<std::uint16_t>(sign | std::min(bits, largest));
}

template <typename T>
T load(const char* bytes)
{
    T value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

/// The inverse of smallFloat(). Patterns above `largest` are infinite or not a number; both give NaN.
double fromSmallFloat(unsigned bits, int exponentBits, int mantissaBits, unsigned largest)
{
    const unsigned signBit = 1U << (exponentBits + mantissaBits);
    const unsigned magnitude = bits & (signBit - 1);
    if (magnitude > largest) {
        return std::numeric_limits<double>::quiet_NaN();
    }
    const unsigned steps = std::max(magnitude >> mantissaBits, 1U) - 1;
    const int exponent = static_cast<int>(steps) + 2 - (1 << (exponentBits - 1));
    const double value = std::ldexp(magnitude - (steps << mantissaBits), exponent - mantissaBits);
    return (bits & signBit) != 0 ? -value : value;
}

bool isInteger(DataType type)
{
    return type == DataType::Int8 || type == DataType::UInt8 || type == DataType::Int32 || type == DataType::Int64 ||
           type == DataType::Boolean;
}

} // namespace

std::vector<Binding> bindings(const Graph& graph, const Analysis& analysis)
{
    std::map<std::int64_t, Binding> byUid;
    const auto bind = [&](Id id, double scalar) {
        const Tensor& tensor = graph.tensors.at(id);
        const TensorFacts& facts = analysis.tensors.at(id);
        if (facts.storage != Storage::Virtual && !tensor.value) {
            byUid.try_emplace(facts.uid, Binding{graph.label(id), facts, tensor.alignment, scalar});
        }
    };
    for (const auto& [id, node] : graph.nodes) {
        for (const auto& [port, tensor] : node.inputs) {
            bind(tensor, operationOf(node).input(port)->scalar.value_or(1));
        }
        for (const auto& output : node.outputs) {
            bind(output.second, 0);
        }
    }
    std::vector<Binding> all;
    all.reserve(byUid.size());
    for (auto& entry : byUid) {
        all.push_back(std::move(entry.second));
    }
    return all;
}

std::string encodeValue(DataType type, double value)
{
    switch (type) {
    case DataType::Half:
        return bytesOf(smallFloat(value, 5, 10, 0x7BFF));
    case DataType::BFloat16:
        return bytesOf(smallFloat(value, 8, 7, 0x7F7F));
    case DataType::Fp8E4M3:
        return bytesOf(static_cast<std::uint8_t>(smallFloat(value, 4, 3, 0x7E)));
    case DataType::Fp8E5M2:
        return bytesOf(static_cast<std::uint8_t>(smallFloat(value, 5, 2, 0x7B)));
    case DataType::Float:
        return bytesOf(static_cast<float>(value));
    case DataType::Double:
        return bytesOf(value);
    case DataType::Int8:
        return integerBytes<std::int8_t>(value);
    case DataType::UInt8:
    case DataType::Boolean:
        return integerBytes<std::uint8_t>(value);
    case DataType::Int32:
        return integerBytes<std::int32_t>(value);
    case DataType::Int64:
        return integerBytes<std::int64_t>(value);
    }
    return {};
}

double decodeValue(DataType type, const char* bytes)
{
    switch (type) {
    case DataType::Half:
        return fromSmallFloat(load<std::uint16_t>(bytes), 5, 10, 0x7BFF);
    case DataType::BFloat16:
        return fromSmallFloat(load<std::uint16_t>(bytes), 8, 7, 0x7F7F);
    case DataType::Fp8E4M3:
        return fromSmallFloat(load<std::uint8_t>(bytes), 4, 3, 0x7E);
    case DataType::Fp8E5M2:
        return fromSmallFloat(load<std::uint8_t>(bytes), 5, 2, 0x7B);
    case DataType::Float:
        return load<float>(bytes);
    case DataType::Double:
        return load<double>(bytes);
    case DataType::Int8:
        return load<std::int8_t>(bytes);
    case DataType::UInt8:
    case DataType::Boolean:
        return load<std::uint8_t>(bytes);
    case DataType::Int32:
        return load<std::int32_t>(bytes);
    case DataType::Int64:
        return static_cast<double>(load<std::int64_t>(bytes));
    }
    return 0;
}

std::string sampleData(DataType type, std::size_t count, std::uint64_t seed)
{
    // The engine's output is fixed by the standard; the distributions' is not.
    std::mt19937_64 random(seed);
    std::string bytes;
    bytes.reserve(count * info(type).bytes);
    for (std::size_t i = 0; i < count; ++i) {
        const double unit = std::ldexp(static_cast<double>(random() >> 11U), -53);
        bytes += encodeValue(type, isInteger(type) ? std::floor(unit * 4) : unit * 2 - 1);
    }
    return bytes;
}

} // namespace opscope
