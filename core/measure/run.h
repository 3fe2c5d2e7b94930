#pragma once

#include "core/graph/finding.h"
#include "core/measure/config.h"

namespace opscope {

enum class Verdict { Supported, Unsupported, Invalid, Unknown };

inline constexpr NameTable<Verdict, 4> verdicts{{{
    {Verdict::Supported, "supported"},
    {Verdict::Unsupported, "unsupported"},
    {Verdict::Invalid, "invalid"},
    {Verdict::Unknown, "unknown"},
}}};

/// Which libcuda answered. Each allows less than the one before.
enum class DriverKind { Real, Compat, Stub, None };

inline constexpr NameTable<DriverKind, 4> driverKinds{{{
    {DriverKind::Real, "real"},
    {DriverKind::Compat, "compat"},
    {DriverKind::Stub, "stub"},
    {DriverKind::None, "none"},
}}};

/// Who gave an answer. It holds no path, user or host name, so results can be shared.
struct Environment {
    std::string device; ///< "NVIDIA H100 80GB HBM3"
    std::int64_t sm = 0;
    bool onGpu = false; ///< False where cuDNN was given a description of the device.
    DriverKind driverKind = DriverKind::None;
    std::string driverVersion;
    std::string cudaVersion;
    std::string cudnnVersion;
    std::string frontendVersion;

    /// "T4 (sm75, no GPU used), cuDNN 9.19.0"
    [[nodiscard]] std::string describe() const;
    bool operator==(const Environment&) const = default;
};

/// All that is known of one graph on one target.
struct Run {
    Problem problem;
    std::string target; ///< The name that it was asked by.
    Environment environment;
    std::string date; ///< ISO 8601, UTC.
    Verdict verdict = Verdict::Unknown;
    std::vector<Finding> findings;
    std::vector<Config> configs; ///< Mode A's in order, then those that B adds, then FALLBACK's.
    std::vector<Engine> engines;
    bool complete = true; ///< False if it was cancelled or its budget ran out.

    /// What a framework runs: the first config that builds.
    [[nodiscard]] const Config* firstWorking() const;
    [[nodiscard]] const Config* fastest() const;
    /// The status, and whether it is the default or the fastest: "timed, default".
    [[nodiscard]] std::string describeStatus(const Config& config) const;
    /// "14 configs: 11 timed, 3 refused"
    [[nodiscard]] std::string describeCounts() const;
    /// The fastest config against the default one, in a sentence. Empty if nothing was timed.
    [[nodiscard]] std::string describeWinner() const;
};

/// What a plan wrote into one of its outputs, from inputs that depend only on their uids.
struct Output {
    std::string name;
    std::int64_t uid = 0;
    std::string checksum;     ///< 64-bit FNV-1a of the buffer, in hex.
    double meanMagnitude = 0; ///< Of the finite values.
    std::int64_t nonFinite = 0;
    bool operator==(const Output&) const = default;
};

struct Execution {
    Environment environment;
    std::vector<Output> outputs;
    std::vector<double> samples; ///< Microseconds.
};

} // namespace opscope
