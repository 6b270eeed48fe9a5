"""Every route under /api/v1/."""

from django.urls import path

from datasets.api import datasets, uploads
from evaluators import api as evaluators
from experiments.api import comparison, prompts, reading, results, runs
from projects.api import KeysProject
from reviews import api as reviews
from traces import api as traces

_ROUTES = {
    "project/": KeysProject,
    "datasets/": datasets.Datasets,
    "datasets/<int:dataset_id>/": datasets.OneDataset,
    "datasets/<int:dataset_id>/rows/": datasets.Rows,
    "datasets/<int:dataset_id>/rows/<int:row>/": datasets.OneRow,
    "datasets/<int:dataset_id>/columns/": uploads.Columns,
    "datasets/<int:dataset_id>/fetch/": uploads.Fetch,
    "datasets/<int:dataset_id>/versions/": datasets.Versions,
    "datasets/<int:dataset_id>/versions/<int:number>/restore/": datasets.Restore,
    "datasets/<int:dataset_id>/changes/": datasets.Changes,
    "datasets/<int:dataset_id>/export/<slug:ending>/": datasets.Export,
    "uploads/": uploads.Uploads,
    "uploads/<int:upload_id>/": uploads.OneUpload,
    "uploads/<int:upload_id>/chunks/<int:number>/": uploads.Chunk,
    "uploads/<int:upload_id>/preview/": uploads.UploadPreview,
    "uploads/<int:upload_id>/import/": uploads.UploadImport,
    "connections/": uploads.Connections,
    "evaluators/": evaluators.Evaluators,
    "evaluators/library/": evaluators.Library,
    "evaluators/test/": evaluators.Test,
    "evaluators/<int:evaluator_id>/": evaluators.OneEvaluator,
    "evaluators/<int:evaluator_id>/versions/": evaluators.Versions,
    "prompts/try/": prompts.TryPrompts,
    "runs/": runs.Runs,
    "runs/<int:run_id>/": runs.OneRun,
    "runs/<int:run_id>/cancel/": runs.Cancel,
    "runs/<int:run_id>/resume/": runs.Resume,
    "runs/<int:run_id>/retry/": runs.Retry,
    "runs/<int:run_id>/evaluators/": runs.RunEvaluators,
    "runs/<int:run_id>/metrics/": runs.RunMetrics,
    "runs/<int:run_id>/reopen/": results.Reopen,
    "runs/<int:run_id>/pending/": results.Pending,
    "runs/<int:run_id>/results/": results.Results,
    "runs/<int:run_id>/rows/": reading.Rows,
    "runs/<int:run_id>/summary/": reading.Summaries,
    "runs/<int:run_id>/weak-spots/": reading.Spots,
    "runs/<int:run_id>/export/<slug:ending>/": reading.Export,
    "runs/<int:run_id>/dataset/": reading.ToDataset,
    "comparison/": comparison.Comparison,
    "comparison/rows/": comparison.Cases,
    "runs/<int:run_id>/agreement/": reviews.RunAgreement,
    "runs/<int:run_id>/labels/": reviews.RunLabels,
    "comparison/pairwise/": reviews.Pairwise,
    "spans/": traces.Spans,
    "spans/dataset/": traces.SpansDataset,
    "traces/<slug:trace_id>/": traces.OneTrace,
    "traces/<slug:trace_id>/feedback/": traces.TraceFeedback,
    "monitors/": traces.Monitors,
    "monitors/<int:monitor_id>/": traces.OneMonitor,
    "monitors/<int:monitor_id>/rows/": traces.MonitorsRows,
    "monitors/<int:monitor_id>/alerts/": traces.Alerts,
    "monitors/<int:monitor_id>/alerts/<int:alert_id>/": traces.OneAlert,
}

urlpatterns = [path(route, view.as_view()) for route, view in _ROUTES.items()]
