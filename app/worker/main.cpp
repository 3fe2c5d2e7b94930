#include "core/backends/service.h"
#include "core/base/files.h"

#include <poll.h>
#include <unistd.h>

#include <iostream>
#include <thread>

namespace {

/// A build or a kernel that hangs must not outlive the client that asked for it.
void exitWhenUnheard(int replies)
{
    pollfd watched{replies, 0, 0};
    while (::poll(&watched, 1, -1) <= 0) {
    }
    ::_exit(0);
}

} // namespace

int main(int argc, char** /*argv*/)
{
    using namespace opscope;
    if (argc > 1) {
        std::cerr << "opscope-worker is started by opscope and opscope-gui. It takes no arguments, and speaks JSON "
                     "lines on its standard input and output.\n";
        return 2;
    }
    // Libraries print to standard output, which would corrupt the protocol.
    const int replies = ::dup(STDOUT_FILENO);
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
    std::thread(exitWhenUnheard, replies).detach();
    std::ios::sync_with_stdio(false);

    Service service;
    bool heard = writeAll(replies, protocol::greeting() + "\n");
    for (std::string line; heard && std::getline(std::cin, line);) {
        const auto reply = protocol::decodeRequest(line).and_then(
            [&](const protocol::Request& request) { return service.answer(request); });
        heard = writeAll(replies, protocol::encode(reply) + "\n");
    }
    // The libraries' own clean-up at exit is slow, and frees nothing that the system will not.
    ::_exit(0);
}
