#include "core/rewrite/torch_code.h"

#include "core/base/text.h"
#include "core/graph/operands.h"

#include <fmt/format.h>

#include <algorithm>

namespace opscope {
namespace {

std::string torchPadOrCrop(const std::string& variable, const Shape& was, const TensorFacts& now)
{
    Shape amounts;
    std::vector<std::string> ranges;
    for (std::size_t axis = 0; axis < was.size(); ++axis) {
        const auto added = now.dims[axis] - was[axis];
        ranges.push_back(added == 0 ? ":" : fmt::format(":{}", was[axis]));
        if (added > 0 || !amounts.empty()) {
            amounts.insert(amounts.begin(), {0, added}); // F.pad lists the last dim first.
        }
    }
    return now.isInput ? fmt::format("{0} = F.pad({0}, ({1}))", variable, join(amounts, ", "))
                       : fmt::format("{0} = {0}[{1}]", variable, join(ranges, ", "));
}

/// Copies an input into its strides.
std::string torchCopy(const std::string& variable, const TensorFacts& facts)
{
    const auto rank = facts.dims.size();
    const auto has = [&](Layout layout) { return facts.strides == packedStrides(facts.dims, layout); };
    if (has(Layout::ChannelsLast) && (rank == 4 || rank == 5)) {
        return fmt::format("{0} = {0}.contiguous(memory_format=torch.channels_last{1})", variable,
                           rank == 5 ? "_3d" : "");
    }
    if (has(Layout::RowMajor) || has(Layout::ColumnMajor)) {
        return fmt::format("{0} = {0}{1}.contiguous(){1}", variable, has(Layout::RowMajor) ? "" : ".mT");
    }
    return fmt::format("{0} = {0}.new_empty_strided({0}.shape, [{1}]).copy_({0})", variable, join(facts.strides, ", "));
}

/// Writes the lines for one tensor.
class TensorWriter {
public:
    TensorWriter(const Change& change, Id id, std::vector<std::string>& lines)
        : m_change(change),
          m_id(id),
          m_origin(originOf(change, id)),
          m_name(change.after->variable(id)),
          m_was(change.before->facts.at(m_origin.from)),
          m_now(change.after->facts.at(id)),
          m_lines(lines)
    {
    }

    void write()
    {
        std::ranges::count(m_change.aliases, m_id, &Alias::to) > 0 ? view()
        : m_now.isInput                                            ? moveInput()
                                                                   : moveResult();
    }

private:
    [[nodiscard]] static std::string strided(const std::string& of, const TensorFacts& facts, std::int64_t offset)
    {
        return fmt::format("{}.as_strided([{}], [{}]{})", of, join(facts.dims, ", "), join(facts.strides, ", "),
                           offset == 0 ? "" : fmt::format(", {}.storage_offset() + {}", of, offset));
    }

    void view()
    {
        const std::string source = m_change.before->variable(m_origin.from);
        if (m_now.dims == m_was.dims && m_now.strides == m_was.strides) {
            return;
        }
        if (m_now.isInput) {
            m_lines.push_back(m_name + " = " + strided(source, m_now, m_origin.offset));
        } else if (elementCount(m_now.dims) == elementCount(m_was.dims)) {
            m_lines.push_back(source + " = " + strided(m_name, m_was, 0) + "  # last of all, after the call");
        } else {
            m_lines.push_back(m_name + " = " + strided(source, m_now, m_origin.offset) + "  # pass it as out=");
        }
    }

    void moveResult()
    {
        if (m_now.dims != m_was.dims) {
            m_lines.push_back(torchPadOrCrop(m_name, m_was.dims, m_now) + "  # after the call");
        }
    }

    void repeat()
    {
        for (std::size_t axis = 0; axis < m_now.dims.size(); ++axis) {
            if (m_now.dims[axis] != m_was.dims[axis]) {
                m_lines.push_back(fmt::format("{0} = {0}.repeat_interleave({1}, dim={2})", m_name,
                                              m_now.dims[axis] / m_was.dims[axis], axis));
            }
        }
    }

    void moveInput()
    {
        const auto refill = m_change.refills.contains(m_id) ? std::optional(m_change.refills.at(m_id)) : std::nullopt;
        const bool grows = m_now.dims != m_was.dims;
        const bool converts = m_now.type != m_was.type;
        if (refill == Refill::Additive) {
            m_lines.push_back(fmt::format("{0} = torch.zeros_like({0}, dtype={1}).masked_fill(~{0}, float(\"-inf\"))",
                                          m_name, torchName(m_now.type)));
        } else if (converts) {
            m_lines.push_back(fmt::format("{0} = {0}.to({1})", m_name, torchName(m_now.type)));
        }
        if (refill == Refill::Repeated) {
            repeat();
        } else if (grows) {
            m_lines.push_back(torchPadOrCrop(m_name, m_was.dims, m_now));
        } else if (!converts && m_change.after->graph.tensors.at(m_id).alignment >
                                    m_change.before->graph.tensors.at(m_id).alignment) {
            m_lines.push_back(fmt::format("{0} = {0}.clone()", m_name));
        }
        // PyTorch packs a tensor with gaps as it copies it, and chooses the layout of a padded one itself.
        const auto isRowMajor = [](const TensorFacts& facts) {
            return facts.strides == packedStrides(facts.dims, Layout::RowMajor);
        };
        const bool hasGaps = elementSpan(m_now.dims, m_now.strides) != elementCount(m_now.dims);
        if (grows ? !isRowMajor(m_was) || !isRowMajor(m_now)
                  : (converts && hasGaps) || !sameMemory(m_now.dims, m_was.strides, m_now.strides)) {
            m_lines.push_back(torchCopy(m_name, m_now));
        }
    }

    const Change& m_change;
    Id m_id;
    Alias m_origin;
    std::string m_name;
    const TensorFacts& m_was;
    const TensorFacts& m_now;
    std::vector<std::string>& m_lines;
};

/// The type that the change gives to an input of a convolution, matmul or attention, if PyTorch's modules compute in
/// it.
std::optional<DataType> newOperandType(const Change& change)
{
    for (const auto& entry : change.after->graph.nodes) {
        for (const Id id : multiplicands(entry.second)) {
            const TensorFacts& now = change.after->facts.at(id);
            const auto was = change.before->facts.find(originOf(change, id).from);
            const bool isUsual =
                now.type == DataType::Half || now.type == DataType::BFloat16 || now.type == DataType::Float;
            if (now.isInput && isUsual && was != change.before->facts.end() && was->second.type != now.type) {
                return now.type;
            }
        }
    }
    return std::nullopt;
}

} // namespace

std::string torchName(DataType type)
{
    static const std::map<DataType, std::string> names{
        {DataType::Half, "float16"},       {DataType::BFloat16, "bfloat16"},
        {DataType::Float, "float32"},      {DataType::Double, "float64"},
        {DataType::Int32, "int32"},        {DataType::Int64, "int64"},
        {DataType::Int8, "int8"},          {DataType::UInt8, "uint8"},
        {DataType::Boolean, "bool"},       {DataType::Fp8E4M3, "float8_e4m3fn"},
        {DataType::Fp8E5M2, "float8_e5m2"}};
    return "torch." + (names.contains(type) ? names.at(type) : name(type));
}

std::vector<std::string> torchCodeOf(const Change& change)
{
    std::vector<std::string> lines = change.code;
    for (const Id id : change.after->tensors()) {
        const Id old = originOf(change, id).from;
        const bool isCopied = std::ranges::count(change.copies, change.after->facts.at(id).uid, &Copy::uid) > 0;
        if (change.before->facts.contains(old) && change.before->isStored(old) && change.after->isStored(id) &&
            !isCopied) {
            TensorWriter(change, id, lines).write();
        }
    }
    if (const auto type = newOperandType(change)) {
        lines.push_back(fmt::format("# Convert a module whole, with its bias: module.to({})", torchName(*type)));
        lines.push_back(fmt::format("# Autocast would undo this: give it {}",
                                    *type == DataType::Float ? "enabled=False" : "dtype=" + torchName(*type)));
    }
    return lines;
}

} // namespace opscope
