#pragma once

#include <tl/expected.hpp>

#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

namespace opscope {

/// Whose fault a failure is. The command line turns this into its exit status.
enum class Fault {
    Refused,     ///< A well-formed question whose answer is no.
    Input,       ///< Unreadable input or bad usage.
    Environment, ///< A missing GPU, library or worker.
    Cancelled,
};

struct Error {
    Fault fault = Fault::Input;
    std::string message;
};

template <typename T = void>
using Result = tl::expected<T, Error>;

inline tl::unexpected<Error> fail(Fault fault, std::string message)
{
    return tl::unexpected<Error>(Error{fault, std::move(message)});
}

inline tl::unexpected<Error> fail(Error error)
{
    return tl::unexpected<Error>(std::move(error));
}

/// Unwinds a deeply nested reader or backend call. attempt() turns it back into a value at the module's edge.
class Failure : public std::runtime_error {
public:
    Failure(Fault fault, const std::string& message) : std::runtime_error(message), m_fault(fault) {}
    [[nodiscard]] Error error() const { return {m_fault, what()}; }

private:
    Fault m_fault;
};

template <typename Function>
auto attempt(const Function& function) -> Result<std::invoke_result_t<Function>>
{
    try {
        if constexpr (std::is_void_v<std::invoke_result_t<Function>>) {
            function();
            return {};
        } else {
            return function();
        }
    } catch (const Failure& failure) {
        return fail(failure.error());
    }
}

/// The inverse of attempt().
template <typename T>
T orThrow(Result<T> result)
{
    if (!result) {
        throw Failure(result.error().fault, result.error().message);
    }
    if constexpr (!std::is_void_v<T>) {
        return std::move(*result);
    }
}

} // namespace opscope
