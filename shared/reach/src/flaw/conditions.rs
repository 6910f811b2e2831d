//! Checks a flaw's conditions against the constant arguments of the project's calls.

use domain::advisory::{AffectedPackage, ArgumentValue, StatedCondition};
use domain::flaw::{Condition, ConditionSource, ConditionState};
use flaws::{Guard, Place};
use solver::Argument;

use crate::graph::{Graph, NodeId, Subject};

/// Whether a place's conditions hold at one of its nodes.
#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    No,
    /// The analysis cannot check the condition, so a person has to.
    Unconfirmed,
    Perhaps,
}

/// The conditions of each place that is reached, with their states merged over all its nodes.
#[derive(Default)]
pub struct ConditionStates<'r>(Vec<(&'r Place, Vec<Condition>)>);

impl<'r> ConditionStates<'r> {
    pub fn check(&mut self, place: &'r Place, graph: &Graph, node: NodeId) -> Holds {
        if place.guards.is_empty() && place.only_if.is_none() {
            return Holds::Perhaps;
        }
        let function = match graph.node(node).subject {
            Subject::Lowered { file, function } => {
                Some(graph.lowered[file as usize].module.as_ref())
                    .map(|it| (it, it.function(function)))
            }
            _ => None,
        };
        let lines = function.map(|(_, it)| graph.constants.lines(node, it)).unwrap_or_default();
        let is_refuted = |guard: &Guard| {
            guard.lines.iter().all(|&(first, last)| {
                lines.refuted.range(first..=last).next().is_some()
                    && lines.running.range(first..=last).next().is_none()
            })
        };
        let is_dead =
            !place.guards.is_empty() && place.guards.iter().all(|it| it.iter().any(is_refuted));
        let condition = |text, source, state| Condition {
            text,
            function: Some(place.name.clone()),
            source,
            state,
        };
        let mut shown: Vec<&Guard> = place.common_guards().collect();
        if is_dead && !shown.iter().any(|it| is_refuted(it)) {
            shown =
                place.guards.iter().filter_map(|it| it.iter().find(|it| is_refuted(it))).collect();
        }
        let checked = |guard: &Guard| {
            let state =
                if is_refuted(guard) { ConditionState::Refuted } else { ConditionState::Possible };
            Condition { state, ..of_guard(place, guard) }
        };
        let mut found: Vec<Condition> = shown.into_iter().map(checked).collect();
        let stated = place.only_if.as_ref().map(|only_if| match only_if {
            StatedCondition::Words(text) => (text.clone(), ConditionState::Unconfirmed),
            StatedCondition::Argument { name, is } => {
                let parameter = function.and_then(|(module, it)| {
                    it.parameters.iter().find(|it| module.name(it.name) == name)
                });
                argument(name, *is, parameter.map(|it| graph.constants.arguments(node, it)))
            }
        });
        let holds = match stated.as_ref().map(|(_, state)| state) {
            _ if is_dead => Holds::No,
            Some(ConditionState::Refuted) => Holds::No,
            Some(ConditionState::Unconfirmed) => Holds::Unconfirmed,
            _ => Holds::Perhaps,
        };
        found.extend(stated.map(|(text, state)| condition(text, ConditionSource::Stated, state)));
        self.merge(place, found);
        holds
    }

    /// Keeps, for each condition, the strongest state that it has at any node.
    fn merge(&mut self, place: &'r Place, found: Vec<Condition>) {
        let Some((_, known)) = self.0.iter_mut().find(|(it, _)| std::ptr::eq(*it, place)) else {
            return self.0.push((place, found));
        };
        for condition in found {
            match known.iter_mut().find(|it| it.text == condition.text) {
                Some(known) => known.state = known.state.min(condition.state),
                None => known.push(condition),
            }
        }
    }

    pub fn of(&self, place: &Place) -> Vec<Condition> {
        let found = self.0.iter().filter(|(it, _)| std::ptr::eq(*it, place)).flat_map(|(_, it)| it);
        found.filter(|it| it.state != ConditionState::Refuted).cloned().collect()
    }

    pub fn refuted(&self) -> Vec<Condition> {
        let all = self.0.iter().flat_map(|(_, it)| it);
        all.filter(|it| it.state == ConditionState::Refuted).cloned().collect()
    }
}

/// A place's branch conditions, unchecked, for when there is no project.
pub fn of_code(place: &Place) -> impl Iterator<Item = Condition> {
    place.common_guards().map(|guard| of_guard(place, guard))
}

fn of_guard(place: &Place, guard: &Guard) -> Condition {
    Condition {
        text: format!("`{}` is {}", guard.test, guard.holds),
        function: Some(place.name.clone()),
        source: ConditionSource::Code,
        state: ConditionState::Possible,
    }
}

/// The text and state of a condition on an argument. `given` is `None` if the function has no such
/// parameter, or if constants are not tracked in its language.
fn argument(
    name: &str,
    is: ArgumentValue,
    given: Option<solver::Arguments>,
) -> (String, ConditionState) {
    let (word, meeting): (_, &[Argument]) = match is {
        ArgumentValue::True => ("true", &[Argument::True]),
        ArgumentValue::False => ("false", &[Argument::False]),
        ArgumentValue::Given => {
            ("given", &[Argument::True, Argument::False, Argument::OtherConstant])
        }
    };
    let state = match given {
        Some(given) if meeting.iter().any(|it| given.has(*it)) => ConditionState::Met,
        // `None` fails a test as `False` does, or may stand for a default.
        Some(given) if is == ArgumentValue::False && given.has(Argument::None) => {
            ConditionState::Possible
        }
        Some(given) if !given.has(Argument::Varying) && !given.has(Argument::OtherConstant) => {
            ConditionState::Refuted
        }
        Some(_) => ConditionState::Possible,
        None => ConditionState::Unconfirmed,
    };
    (format!("`{name}` is {word}"), state)
}

/// The condition for a setting that only the advisory's text gives. `is_named` says whether code on
/// the path to the flaw mentions the setting's name.
pub fn setting((name, value): &(String, String), is_named: bool) -> Condition {
    Condition {
        text: format!("`{name}` is {}", value.to_lowercase()),
        function: None,
        source: ConditionSource::AdvisoryText,
        state: if is_named { ConditionState::Possible } else { ConditionState::Unconfirmed },
    }
}

/// The condition for an advisory that is limited to some platforms. Code is analysed for all
/// platforms, so a path does not show that the project is built for an affected one.
pub fn platform(affected: &AffectedPackage) -> Option<Condition> {
    (!affected.platforms.is_empty()).then(|| Condition {
        text: format!("it is built for {}", affected.platforms.join(" or ")),
        function: None,
        source: ConditionSource::AdvisoryText,
        state: ConditionState::Unconfirmed,
    })
}
