"""Dialogue state tracking, guided by the schemas of services."""

COMPONENTS = {
    "sgd_reader": "sgd_reader:SgdReader",
    "golomb": "golomb:Golomb",
    "one_pass_tracker": "one_pass:OnePassTracker",
    "slot_gate": "heads:SlotGate",
    "requested_slot_gate": "heads:RequestedSlotGate",
    "mention_gate": "heads:MentionGate",
    "intent_classifier": "heads:IntentClassifier",
    "free_form_filler": "heads:FreeFormFiller",
    "categorical_filler": "heads:CategoricalFiller",
    "carry_over": "heads:CarryOver",
    "seen_services": "seen:SeenServices",
    "joint_goal_accuracy": "metrics:JointGoalAccuracy",
    "average_goal_accuracy": "metrics:AverageGoalAccuracy",
    "active_intent_accuracy": "metrics:ActiveIntentAccuracy",
    "requested_slots_f1": "metrics:RequestedSlotsF1",
}
