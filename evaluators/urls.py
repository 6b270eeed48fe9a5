from django.urls import path

from evaluators import views

urlpatterns = [
    path("evaluators/", views.evaluator_list, name="evaluators"),
    path("evaluators/picker/", views.picker, name="evaluator-picker"),
]
