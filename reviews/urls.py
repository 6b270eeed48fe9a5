from django.urls import path

from reviews.views import agreement, labelling, questions

urlpatterns = [
    path("review/", questions.overview, name="review"),
    path("review/questions/new/", questions.edit, name="question-new"),
    path("review/questions/<int:question_id>/", questions.edit, name="question-edit"),
    path("review/questions/<int:question_id>/delete/", questions.delete, name="question-delete"),
    path("review/queues/<int:queue_id>/", labelling.queue_page, name="queue"),
    path("review/queues/<int:queue_id>/results/", labelling.results, name="queue-results"),
    path("review/queues/<int:queue_id>/delete/", labelling.delete, name="queue-delete"),
    path("runs/<int:run_id>/queue/", questions.new_queue, name="queue-new"),
    path("runs/<int:run_id>/rows/<int:place>/labels/", labelling.row_labels, name="row-labels"),
    path("runs/<int:run_id>/rows/<int:place>/ground-truth/", labelling.ground_truth, name="row-truth"),
    path("runs/<int:run_id>/agreement/", agreement.page, name="agreement"),
    path("runs/<int:run_id>/agreement/keep/", agreement.keep_yardstick, name="yardstick"),
    path("runs/<int:run_id>/pairwise/<int:new_id>/", agreement.duel, name="duel"),
    path("runs/<int:run_id>/pairwise/<int:new_id>/new/", agreement.new_duel, name="duel-new"),
    path("evaluators/draft/labelled/", agreement.labelled_sets, name="labelled-sets"),
    path("evaluators/draft/tune/", agreement.tune, name="draft-tune"),
    path("evaluators/<int:evaluator_id>/agreement/", agreement.version_agreement, name="version-agreement"),
]
