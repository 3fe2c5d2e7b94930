#include "core/base/text.h"
#include "core/explain/explain.h"
#include "core/formats/shorthand.h"
#include "core/results/glossary.h"
#include "tests/support/support.h"

#include <QJsonArray>

using namespace opscope;
using namespace opscope::test;

class CausesTest : public QObject {
    Q_OBJECT
    Client m_client{settings()};

    Explanation explained(const Graph& graph, const std::string& name = "sm90")
    {
        return orThrow(
            explain(m_client, orThrow(m_client.querySupport({graph}, target(name))), target(name), {.mostFixes = 1}));
    }

private slots:
    void namesTheCauseAndRepairsIt_data()
    {
        QTest::addColumn<QString>("shorthand");
        QTest::addColumn<QString>("cause");
        QTest::addColumn<QString>("repair");
        const auto row = [](const char* name, const QString& shorthand, const char* cause, const char* repair) {
            QTest::newRow(name) << shorthand << cause << repair;
        };
        const QString conv = "conv x=8x32x16x16 w=64x32x3x3 pad=1 | ";
        row("two convolutions", conv + "relu | conv w=64x64x1x1", "no engine fuses two convolutions",
            "Split the graph into 2");
        row("attention", "sdpa q=2x4x256x64 | mul y=2x4x256x64:row", "an attention with a multiply after it",
            "Split the graph into 2");
        row("average", conv + "reduce out=1x64x1x1:f32 mode=avg", "has no avg reduction", "a scale and a sum");
        row("axes", "reduce x=8x64x16x16 out=8x64x1x1 mode=max", "reduces only over", "max pooling");
        row("broadcast", "matmul a=2x4x64x128 b=2x1x128x64 | relu", "broadcasts that to 2x4x128x64",
            "Repeat B in memory");
        row("pointwise", "mul x=8x64x16x16 y=8x64x1x1", "only pointwise operations", "Merge the dims into 3");
        row("bias", conv + "add y=64", "do not broadcast", "the dims 1x64x1x1");
        row("bias as wide as the image", "conv x=8x32x32x32 w=32x32x1x1 | add y=32", "has 1 dim", "the dims 1x32x1x1");
        row("weight", "matmul a=1x64x128 b=1x256x128 | relu", "128 columns", "the dims 1x128x256");
        row("mask", "sdpa q=2x4x256x64 bias=2x1x256x256:bool", "is boolean", "an additive f16 mask");
        row("integers", "matmul a=1x256x128:i8 b=1x128x256:i8:col compute=i32 | relu compute=i32 i32",
            "relu computes in i32", "Compute relu in f32");
        row("elements", "batchnorm x=40x32x128x128x128 nchw", "stop at 2^31", "Split the batch into 2 parts of 20");
        row("pages", "sdpa q=2x4x256x64 paged k=32x4x48x64", "pages of 48 keys", "");
        row("heads", "sdpa_backward q=2x4x256x384", "head dimension of 384, which is too large", "");
    }

    void namesTheCauseAndRepairsIt()
    {
        QFETCH(QString, shorthand);
        QFETCH(QString, cause);
        QFETCH(QString, repair);
        const Explanation explanation = explained(readShorthand(shorthand.toStdString()));
        VERIFY_CONTAINS(str(explanation.findings.at(0).message), cause);
        QCOMPARE(explanation.fixes.empty(), repair.isEmpty());
        for (const Fix& fix : explanation.fixes) {
            VERIFY_CONTAINS(str(fix.title()), repair);
            QVERIFY(fix.whyUnverified.empty());
        }
    }

    void aSplitHasTheFewestPiecesAndNarrowTensors()
    {
        const Fix fix = explained(readShorthand("conv x=8x32x16x16 w=64x32x3x3 pad=1 | batchnorm | relu")).fixes.at(0);
        QCOMPARE(fix.graphs.size(), 2U);
        VERIFY_CONTAINS(str(fix.changes.back().instruction), "8x64x16x16 f16 NHWC");
    }

    void splittingABatchNormsBatchIsSaidToChangeItsResults()
    {
        QVERIFY(explained(readShorthand("batchnorm x=40x32x128x128x128 nchw")).fixes.at(0).numbers() ==
                Numbers::Different);
    }

    void numberedNodesGoByTheirOperation()
    {
        Graph graph = readShorthand("conv x=8x32x16x16 w=32x32x1x1 | conv w=32x32x1x1");
        for (int number = 0; auto& entry : graph.nodes) {
            entry.second.name = std::to_string(number++);
        }
        VERIFY_CONTAINS(str(explained(graph).findings.at(0).message), "conv_1 cannot be in one graph with conv_0");
    }

    void checkAndMatrixGiveTheCauseToo()
    {
        const QString graph = "conv x=8x32x16x16 w=64x32x3x3 bf16";
        VERIFY_CONTAINS(runCli({"check", graph, "--target", "sm75"}).out.section('\n', 1, 1), "X is bf16");
        VERIFY_CONTAINS(
            runCli({"matrix", graph, "--json"}).json()["cells"].toArray().at(0).toObject()["reason"].toString(),
            "X is bf16");
    }

    void enginesAreDescribedAndOnlyThoseWithAConfigAreListed()
    {
        const Run run = orThrow(m_client.querySupport({readShorthand("matmul a=1x256x128 b=1x128x256 | gelu")},
                                                      target("sm90"), {.engines = true}));
        const Config& built = *run.firstWorking();
        VERIFY_CONTAINS(str(built.kernelNames.at(0)), "cudnn_generated");
        VERIFY_CONTAINS(str(describeEngine(run, built.key.asEngine().engine)),
                        "a fused kernel, tensor cores, compiled at run time");
        QVERIFY(run.engines.at(9).status == Status::Refused);
        VERIFY_CONTAINS(str(describeEngine(run, 9)), "for Blackwell");
        QVERIFY(run.engines.at(4).status == Status::Unavailable);
    }

    void anEngineWithNoTraceIsDescribedAsItsKernelsWouldHaveIt()
    {
        std::set<std::string> families;
        for (const Run& run : loadAll(orThrow(loadInput("resources/programs/resnet50.results")).runs)) {
            Run untraced = run;
            std::ranges::for_each(untraced.configs, [](Config& config) { config.kernels.clear(); });
            // With another release, only the run's own kernels count.
            Run traced = run;
            traced.environment.cudnnVersion = "9.20.0";
            const auto engine = run.fastest()->key.asEngine().engine;
            const std::string family = split(describeEngine(traced, engine), ',').front();
            QCOMPARE(str(split(describeEngine(untraced, engine), ',').front()), str(family));
            families.insert(family);
        }
        QVERIFY(families.contains("implicit GEMM") && families.contains("CUTLASS kernels"));
    }
};

QTEST_GUILESS_MAIN(CausesTest)
#include "tst_causes.moc"
