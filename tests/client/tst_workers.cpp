#include "core/base/text.h"
#include "core/graph/bindings.h"
#include "tests/support/support.h"

#include <QProcess>

#include <sys/wait.h>

#include <csignal>
#include <mutex>
#include <set>

using namespace opscope;
using namespace opscope::test;
using protocol::Action;

namespace {

/// Sends a signal to the worker as it is given its nth request of one kind.
WorkerSettings signalling(Action action, int nth, int signal)
{
    WorkerSettings made = settings();
    made.jobs = 1;
    made.onRequest = [=, seen = std::make_shared<int>()](const protocol::Request& request, int pid) {
        if (request.action() == action && ++*seen == nth) {
            ::kill(pid, signal);
        }
    };
    return made;
}

Result<Run> buildAll(const WorkerSettings& workers, const std::stop_token& stop = {}, SupportOptions options = {})
{
    options.depth = Depth::Build;
    return Client(workers).querySupport(load(workloadPath("conv_3x3")), target("sm90"), options, stop);
}

WorkerSettings shell(const std::string& script)
{
    return {.command = {.arguments = {"sh", "-c", script}}};
}

} // namespace

class WorkersTest : public QObject {
    Q_OBJECT
private slots:
    void aCrashCostsOneRow()
    {
        const Run run = buildAll(signalling(Action::Build, 2, SIGKILL)).value();
        QVERIFY(run.configs.at(1).status == Status::Crashed);
        VERIFY_CONTAINS(str(run.configs.at(1).reasons.at(0)), "signal 9");
        QCOMPARE(std::ranges::count(run.configs, Status::Built, &Config::status), std::ssize(run.configs) - 1);
        QVERIFY(run.complete && run.verdict == Verdict::Supported);
    }

    void aHangCostsOneRow()
    {
        WorkerSettings workers = signalling(Action::Build, 1, SIGSTOP);
        workers.timeLimit = Seconds(8);
        const Run run = Client(workers).querySupport(load(workloadPath("conv_3x3")), target("sm90")).value();
        QVERIFY(run.configs.at(0).status == Status::TimedOut);
        VERIFY_CONTAINS(str(run.configs.at(0).reasons.at(0)), "time limit of 8 s");
        QCOMPARE(run.firstWorking(), &run.configs.at(1));
    }

    void aCrashWhileListingIsNoVerdict()
    {
        const Run run = buildAll(signalling(Action::ListConfigs, 1, SIGKILL)).value();
        QVERIFY(run.verdict == Verdict::Unknown);
        QCOMPARE(str(run.findings.at(0).code), "no-answer");
    }

    void aWorkerThatDiedIdleIsReplacedWithoutBlame()
    {
        int pid = 0;
        WorkerSettings workers = settings();
        workers.onRequest = [&](const protocol::Request&, int id) { pid = id; };
        Worker worker(workers);
        QVERIFY(worker.ask({}, {}));
        const int first = pid;
        ::kill(first, SIGKILL);
        siginfo_t state{};
        QCOMPARE(::waitid(P_PID, first, &state, WEXITED | WNOWAIT), 0);
        QVERIFY(worker.ask({}, {}));
        QVERIFY(pid != first);
    }

    void streamsAndCancelsAndLeavesNoProcess()
    {
        std::mutex mutex;
        std::set<int> pids;
        WorkerSettings workers = settings();
        workers.jobs = 2;
        workers.onRequest = [&](const protocol::Request&, int pid) {
            const std::scoped_lock lock(mutex);
            pids.insert(pid);
        };
        std::stop_source stop;
        QList<std::ptrdiff_t> built;
        const auto watch = [&](const Run& run) {
            built << std::ranges::count(run.configs, Status::Built, &Config::status);
            if (built.last() == 3) {
                stop.request_stop();
            }
        };
        const Run run = buildAll(workers, stop.get_token(), {.onProgress = watch}).value();
        QCOMPARE(built.first(4), (QList<std::ptrdiff_t>{0, 1, 2, 3}));
        QVERIFY(!run.complete && run.configs.back().status == Status::Listed);
        QCOMPARE(std::ranges::count(run.configs, Status::Crashed, &Config::status), 0);
        for (const int pid : pids) {
            QCOMPARE(::kill(pid, 0), -1);
        }
    }

    void explainsAWorkerThatCannotServe_data()
    {
        QTest::addColumn<QString>("script");
        QTest::addColumn<QString>("message");
        QTest::newRow("dies") << "echo out of cheese >&2; exit 7" << "exited with status 7: out of cheese";
        QTest::newRow("stranger") << "echo hello; cat" << "not an OpScope worker";
        QTest::newRow("version") << R"(echo '{"protocol": 99}'; cat)" << "protocol 99";
        QTest::newRow("garbled") << R"(echo '{"protocol": 3}'; read x; echo '{'; cat)" << "garbled";
    }

    void explainsAWorkerThatCannotServe()
    {
        QFETCH(QString, script);
        QFETCH(QString, message);
        const auto machine = Client(shell(script.toStdString())).probe();
        QVERIFY(!machine && machine.error().fault == Fault::Environment);
        VERIFY_CONTAINS(str(machine.error().message), message);
    }

    void plansOfAnySizeCrossTheLineWhole()
    {
        const auto bytes = [](std::size_t size) { return sampleData(DataType::Fp8E5M2, size, size); };
        const std::string plan = bytes(3000);
        protocol::Race race{.checking = {.baseline = {{.plan = plan}}}, .span = 0.25};
        for (const std::size_t size : {0, 765, 766, 100'001, 766}) {
            race.trials.push_back({.stages = {{.plan = bytes(size)}, {.plan = bytes(size + 1)}}});
        }
        protocol::Request request{race};
        request.problem.graph.name = "\t" + toBase64(bytes(900));
        const std::string line = protocol::encode(request);
        const protocol::Request read = orThrow(protocol::decodeRequest(line));
        QCOMPARE(read.trials()[3].stages.at(1).plan, bytes(100'002));
        QCOMPARE(protocol::encode(read), line);
        const std::string reply = protocol::encode(protocol::Reply{.plan = plan});
        QCOMPARE(orThrow(protocol::decodeReply(reply)).plan, plan);

        const auto inside = line.find(toBase64(plan)) + 2000;
        VERIFY_CONTAINS(str(protocol::decodeRequest(std::string(line).replace(inside, 1, "!")).error().message),
                        "base64");
        QVERIFY(!protocol::decodeRequest(line.substr(0, inside)));
    }

    void theWorkerAnswersABadRequestAndGoesOn()
    {
        QProcess worker;
        worker.start(str(settings().command.arguments.front()), QStringList());
        worker.write("nonsense\n{\"action\": \"probe\"}\n");
        worker.closeWriteChannel();
        QVERIFY(worker.waitForFinished(120'000));
        const auto lines = worker.readAllStandardOutput().split('\n');
        QVERIFY(protocol::checkGreeting(lines.at(0).toStdString()));
        QVERIFY(!protocol::decodeReply(lines.at(1).toStdString()));
        QVERIFY(protocol::decodeReply(lines.at(2).toStdString())->machine.cudnnVersion.starts_with("9."));
        QCOMPARE(worker.readAllStandardError(), "");
    }
};

QTEST_GUILESS_MAIN(WorkersTest)
#include "tst_workers.moc"
