#include "core/backends/cuda/buffers.h"

#include <fmt/format.h>

#include <cmath>

namespace opscope::cuda {
namespace {

/// What cudaMalloc guarantees. Sizes are rounded up to it too, since kernels read scalars wider than they are declared.
constexpr std::size_t granule = 256;

std::size_t roundedUp(std::size_t value, std::size_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

} // namespace

Buffers::Buffers(const std::vector<Binding>& bindings, cudaStream_t stream) : m_stream(stream)
{
    for (const auto& binding : bindings) {
        const TensorFacts& facts = binding.facts;
        if (facts.storage == Storage::ByValue) {
            m_pointers[facts.uid] = m_scalars.emplace_back(encodeValue(facts.type, binding.scalar)).data();
            continue;
        }
        const std::size_t bytes = roundedUp(facts.bytes(), granule);
        const auto alignment = std::max<std::size_t>(binding.alignment, granule);
        auto* memory =
            static_cast<char*>(m_memory.emplace_back(allocate(bytes + alignment - granule, binding.name)).get());
        const auto address = reinterpret_cast<std::uintptr_t>(memory);
        char* buffer = memory + (roundedUp(address, alignment) - address);
        m_pointers[facts.uid] = buffer;
        if (facts.isInput) {
            fill(buffer, bytes, facts);
        } else {
            m_outputs.push_back(binding);
        }
    }
}

void Buffers::fill(char* buffer, std::size_t bytes, const TensorFacts& facts)
{
    // One block is made here and repeated on the GPU. Its length is prime, so it lines up with no row.
    constexpr std::size_t blockElements = 262'139;
    const std::string block =
        sampleData(facts.type, std::min(blockElements, bytes / info(facts.type).bytes), facts.uid);
    check(runtime().cudaMemcpyAsync(buffer, block.data(), block.size(), cudaMemcpyHostToDevice, m_stream),
          "filling an input");
    for (std::size_t done = block.size(); done < bytes; done *= 2) {
        check(runtime().cudaMemcpyAsync(buffer + done, buffer, std::min(done, bytes - done), cudaMemcpyDeviceToDevice,
                                        m_stream),
              "filling an input");
    }
    check(runtime().cudaStreamSynchronize(m_stream), "filling an input");
}

void Buffers::clearOutputs()
{
    for (const auto& output : m_outputs) {
        check(runtime().cudaMemsetAsync(m_pointers.at(output.facts.uid), 0, output.facts.bytes(), m_stream),
              "clearing an output");
    }
}

std::vector<Output> Buffers::readOutputs() const
{
    std::vector<Output> outputs;
    for (const auto& binding : m_outputs) {
        const TensorFacts& facts = binding.facts;
        std::string bytes(facts.bytes(), '\0');
        check(runtime().cudaMemcpyAsync(bytes.data(), m_pointers.at(facts.uid), bytes.size(), cudaMemcpyDeviceToHost,
                                        m_stream),
              "reading an output");
        check(runtime().cudaStreamSynchronize(m_stream), "reading an output");

        std::uint64_t hash = 0xCBF29CE484222325;
        for (const char byte : bytes) {
            hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
        }
        Output output{.name = binding.name, .uid = facts.uid, .checksum = fmt::format("{:016x}", hash)};
        double sum = 0;
        for (std::size_t at = 0; at < bytes.size(); at += info(facts.type).bytes) {
            const double value = decodeValue(facts.type, &bytes[at]);
            sum += std::isfinite(value) ? std::fabs(value) : 0;
            output.nonFinite += std::isfinite(value) ? 0 : 1;
        }
        // The gaps of a strided output were cleared, and add nothing to the sum.
        const auto finite = std::max<std::int64_t>(1, elementCount(facts.dims).value() - output.nonFinite);
        output.meanMagnitude = sum / static_cast<double>(finite);
        outputs.push_back(std::move(output));
    }
    return outputs;
}

} // namespace opscope::cuda
