#include "tests/support/window.h"
#include "ui/charts/timing_chart.h"

#include <QJsonArray>
#include <QTemporaryDir>

using namespace opscope;
using namespace opscope::test;

class GpuTest : public QObject {
    Q_OBJECT
    QTemporaryDir m_folder;
    protocol::Machine m_machine;

    static QJsonObject runPlan(const QString& path) { return runCli({"plan", "run", path, "--json"}).json(); }

    /// The sample plans and the table's h100 column hold for these alone.
    [[nodiscard]] bool isH100WithCudnn919() const
    {
        return m_machine.gpus[0].name.find("H100") != std::string::npos && m_machine.cudnnVersion == "9.19.0";
    }

private slots:
    void initTestCase()
    {
        m_machine = orThrow(Client(settings()).probe());
        if (m_machine.gpus.empty()) {
            QSKIP(("There is no GPU: " + m_machine.whyNoGpu).c_str());
        }
    }

    void verdictsMatchTheTable()
    {
        if (!isH100WithCudnn919()) {
            QSKIP("The table is for an H100 with cuDNN 9.19.0.");
        }
        Client client(settings());
        for (const auto& row : expectedVerdicts()) {
            const Run run = orThrow(client.survey(load(graphPath(row.at("graph"))), gpuTarget(0)));
            QCOMPARE(str(row.at("graph") + " " + verdicts.name(run.verdict)),
                     str(row.at("graph") + " " + row.at("h100")));
        }
    }

    void benchTimesEveryConfigThatBuilds()
    {
        const QString file = m_folder.filePath("run.results");
        const Outcome outcome =
            runCli({"bench", str(workloadPath("conv_3x3")), str(workloadPath("matmul_batched")), "--json", "-o", file});
        QCOMPARE(outcome.status, 0);
        const QJsonArray configs = outcome.json()["configs"].toArray();
        QVERIFY(configs.size() > 10);
        for (const QJsonValue config : configs) {
            QCOMPARE(config["median_us"].toDouble() > 0, config["status"] == "timed");
            QVERIFY(config["status"] == "timed" || config["status"] == "refused" || config["status"] == "build-failed");
        }
        const auto runs = orThrow(loadInput(file.toStdString())).runs;
        QCOMPARE(runs.size(), 2U);
        QVERIFY(runs[0].complete && runs[0].environment.onGpu && !runs[0].environment.driverVersion.empty());
    }

    void aSpentBudgetStillGivesOneTiming()
    {
        const Run run = orThrow(Client(settings())
                                    .survey(load(workloadPath("conv_3x3")), gpuTarget(0),
                                            {.depth = Depth::Time, .budget = Seconds(0.001)}));
        QVERIFY(!run.complete);
        QCOMPARE(std::ranges::count(run.configs, Status::Timed, &Config::status), 1);
    }

    void aPlanGivesTheSameOutputInANewProcess_data()
    {
        QTest::addColumn<QString>("graph");
        QTest::newRow("fused convolution") << str(workloadPath("conv_scale_bias_relu"));
        QTest::newRow("attention") << str(workloadPath("sdpa_alibi_dropout"));
        QTest::newRow("a constant") << str(workloadPath("layernorm"));
        QTest::newRow("several outputs") << str(graphPath("batchnorm_training"));
    }

    void aPlanGivesTheSameOutputInANewProcess()
    {
        QFETCH(QString, graph);
        const QString plan = m_folder.filePath("saved.plan");
        const QJsonObject before = runCli({"plan", "save", graph, "--run", "--json", "-o", plan}).json();
        QVERIFY(before["outputs"][0]["mean_magnitude"].toDouble() > 0.01);
        QCOMPARE(before["outputs"][0]["non_finite"], 0);
        QCOMPARE(runPlan(plan).value("outputs"), before["outputs"]);

        if (isH100WithCudnn919()) {
            const QJsonObject blind = runCli({"plan", "save", graph, "-t", "sm90", "--json", "-o", plan}, {},
                                             {{"CUDA_VISIBLE_DEVICES", "-1"}})
                                          .json();
            const QJsonObject seeing = runCli({"plan", "save", graph, "--config", blind["config"].toString(), "--run",
                                               "--json", "-o", m_folder.filePath("twin.plan")})
                                           .json();
            QVERIFY(seeing["outputs"].isArray());
            QCOMPARE(runPlan(plan).value("outputs"), seeing["outputs"]);
        }
    }

    void runsPlansThatTheFrontendWrote()
    {
        if (!isH100WithCudnn919()) {
            QSKIP("The plans are for an H100 with cuDNN 9.19.0.");
        }
        for (const QString& path : filesIn("tests/data/plans", "*.plan")) {
            const QJsonObject loaded = runPlan(path);
            const QJsonObject rebuilt = runCli({"plan", "save", path, "--config", loaded["config"].toString(), "--run",
                                                "--json", "-o", m_folder.filePath("twin.plan")})
                                            .json();
            QVERIFY2(loaded["outputs"][0]["mean_magnitude"].toDouble() > 0.01, qPrintable(path));
            QCOMPARE(loaded["outputs"], rebuilt["outputs"]);
        }
    }

    void theWindowBenchmarksAndStops()
    {
        Window window;
        window.choose("matmul_bias_gelu");
        QVERIFY(window.waitForAnswer());
        auto& chart = window.find<ui::TimingChart>("chart");
        window.clickButton("benchmark");
        QVERIFY(QTest::qWaitFor([&] { return chart.barCount() > 0; }, 120'000));
        window.clickButton("stop");
        QVERIFY(window.waitForAnswer());
        QVERIFY(chart.barCount() > 0 && window.inquiry().hasUnsavedTimings());

        window.clickButton("benchmark");
        QVERIFY(window.waitForAnswer());
        const Run& run = window.inquiry().run().value();
        QVERIFY(run.complete && run.environment.onGpu);
        QCOMPARE(chart.barCount(), std::ranges::count_if(run.configs, &Config::works));
        window.photograph("benchmark");

        window.answerFileDialog(m_folder.filePath("winner.plan"));
        window.clickButton("savePlan");
        QTRY_VERIFY_WITH_TIMEOUT(!window.files().isBusy(), 120'000);
        QCOMPARE(runPlan(m_folder.filePath("winner.plan")).value("config"), str(run.fastest()->key.tag()));

        window.inquiry().markTimingsSaved();
        window.files().openPath(m_folder.filePath("winner.plan"));
        window.choose("runPlan");
        QTRY_VERIFY_WITH_TIMEOUT(!window.files().isBusy(), 120'000);
        VERIFY_CONTAINS(window.find<ui::Banner>("notice").headline(), "The plan ran in");
    }
};

QTEST_MAIN(GpuTest)
#include "tst_gpu.moc"
