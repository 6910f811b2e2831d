//! One question, from the first message through research to a valid answer.

use domain::review::{Role, ToolCall, Turn};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::budget::Draft;
use crate::error::{Feature, Kind};
use crate::model::{Call, CallOutcome};
use crate::prompts::{Bundle, Phrase};
use crate::protocol::Reply;
use crate::tools::{Arguments, Tool, Tools, read_directive};
use crate::{Error, Model, Prompt, schema};

/// Each round sends the whole conversation again.
const MAX_ROUNDS: usize = 3;
const MAX_RESULT_BYTES: usize = 6000;
const MAX_ECHO_BYTES: usize = 1500;
const RESEARCH: &str = "research";

/// A struct that a model fills in. Models write the fields in declaration order, so put reasons
/// before conclusions.
pub trait Answer: DeserializeOwned + JsonSchema {
    /// Validates what the schema cannot express. The error is shown to the model, so it must not
    /// quote untrusted text.
    fn check(&self) -> Result<(), &'static str> {
        Ok(())
    }
}

pub struct Task<'a> {
    pub model: &'a Model,
    pub bundle: Bundle,
    pub tools: Option<&'a dyn Tools>,
}

/// The state of one question. It can be stored after any step and resumed in another process.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Conversation {
    drafts: Vec<Draft>,
    pub turns: Vec<Turn>,
    /// Whether the last call left evidence out.
    pub shortened: bool,
    tools_called: Vec<String>,
    rounds: usize,
    tools_refused: bool,
    repaired: bool,
    /// Overrides the configured limit on tool calls.
    #[serde(default)]
    allowance: Option<usize>,
    end: Option<Result<Value, Error>>,
}

impl Conversation {
    pub fn new(question: Prompt) -> Self {
        Self { drafts: vec![Draft::new(Role::User, question)], ..Self::default() }
    }

    /// Raises the limit on tool calls for this conversation.
    pub fn allowing(self, tool_calls: usize) -> Self {
        Self { allowance: Some(tool_calls), ..self }
    }

    /// Adds a message between two steps, and discards any answer given so far.
    pub fn tell(&mut self, message: Prompt) {
        self.drafts.push(Draft::new(Role::User, message));
        self.allowance =
            self.allowance.map(|calls| calls.max(self.tools_called.len() + MAX_ROUNDS));
        (self.end, self.repaired) = (None, false);
    }

    /// None until the conversation has ended.
    pub fn answer<T: Answer>(&self) -> Option<Result<T, Error>> {
        let typed =
            |json: &Value| T::deserialize(json).map_err(|error| invalid(&error.to_string()));
        Some(self.end.as_ref()?.as_ref().map_err(Error::clone).and_then(typed))
    }

    pub async fn finish<T: Answer>(&mut self, task: &Task<'_>) -> Result<T, Error> {
        loop {
            match self.answer() {
                Some(answer) => return answer,
                None => self.step::<T>(task).await,
            }
        }
    }

    /// Makes one call, and runs the tools that it asks for.
    pub async fn step<T: Answer>(&mut self, task: &Task<'_>) {
        let budget = self.allowance.unwrap_or(task.model.models.config().limits.tool_calls);
        let tools = task.tools.filter(|_| budget > 0).map(Tools::list).unwrap_or_default();
        let native = task.model.has_native_tools() && !self.tools_refused;
        let mut answer_schema = schema::of::<T>();
        if !native && !tools.is_empty() {
            schema::prepend(&mut answer_schema, RESEARCH, schema::of::<Vec<String>>());
        }
        let system = Draft::new(Role::System, instructions(task, &tools, native, &answer_schema));
        let drafts = [&[system], &self.drafts[..]].concat();
        let offered = if native { &tools[..] } else { &[] };
        let call = Call { drafts: &drafts, schema: &answer_schema, tools: offered };
        let CallOutcome { turn, reply, shortened, dropped_thoughts } = task.model.call(&call).await;
        if dropped_thoughts {
            self.drafts.iter_mut().for_each(|draft| draft.thoughts.clear());
        }
        self.turns.push(turn);
        self.shortened = shortened;
        let reply = match reply {
            Ok(reply) => reply,
            Err(error) if error.kind == Kind::Refused(Feature::Tools) && !offered.is_empty() => {
                return self.tools_refused = true;
            }
            Err(error) => return self.end = Some(Err(error)),
        };

        let json = object(&reply.content);
        let mut asked = if offered.is_empty() { Vec::new() } else { reply.tool_calls.clone() };
        if asked.is_empty() {
            asked = directives(&tools, &reply.content, json.as_ref().ok());
        }
        if !asked.is_empty() && self.may_research(budget) {
            return self.research(task, &tools, &reply, asked, budget).await;
        }
        match json.and_then(valid::<T>) {
            Ok(json) => self.end = Some(Ok(json)),
            Err(_) if reply.is_truncated => {
                self.repair(task, &reply, "it was cut off, being too long")
            }
            Err(why) => self.repair(task, &reply, &why),
        }
    }

    fn may_research(&self, budget: usize) -> bool {
        self.rounds < self.allowance.unwrap_or(MAX_ROUNDS)
            && self.tools_called.len() < budget
            && !self.repaired
    }

    async fn research(
        &mut self,
        task: &Task<'_>,
        tools: &[Tool],
        reply: &Reply,
        mut asked: Vec<ToolCall>,
        budget: usize,
    ) {
        asked.truncate(budget - self.tools_called.len());
        // A directive (a tool call written as text) has no id, so its result goes back as a user
        // message.
        let native: Vec<ToolCall> = asked.iter().filter(|c| !c.id.is_empty()).cloned().collect();
        self.drafts.push(Draft { tool_calls: native, ..echo(reply) });
        let mut message = Prompt::default();
        for call in asked {
            let mut result =
                self.run(task, tools, &call).await.unwrap_or_else(|why| format!("Failed: {why}"));
            if result.len() > MAX_RESULT_BYTES {
                result.truncate(result.floor_char_boundary(MAX_RESULT_BYTES));
                result += "\n[the rest is left out]";
            }
            let label = format!("{} {}", call.name, call.arguments);
            if call.id.is_empty() {
                message = message.quote(label, result);
            } else {
                let draft = Draft::new(Role::Tool, Prompt::default().quote(call.name, result));
                self.drafts.push(Draft { tool_call_id: Some(call.id), ..draft });
            }
        }
        self.rounds += 1;
        if !self.may_research(budget) {
            message = message.say(task.model.models.prompts().phrase(Phrase::LastTurn));
        }
        if message != Prompt::default() {
            self.drafts.push(Draft::new(Role::User, message));
        }
    }

    async fn run(
        &mut self,
        task: &Task<'_>,
        tools: &[Tool],
        call: &ToolCall,
    ) -> Result<String, String> {
        let earlier = self.tools_called.iter().filter(|name| **name == call.name).count();
        self.tools_called.push(call.name.clone());
        let (Some(runner), Some(tool)) = (task.tools, tools.iter().find(|t| t.name == call.name))
        else {
            return Err("there is no such tool".into());
        };
        if tool.max_calls.is_some_and(|most| earlier >= most) {
            return Err("this tool's budget is used up".into());
        }
        let arguments = Arguments::parse(&call.arguments);
        match tool.parameters.first() {
            Some(first) if arguments.get(first).is_none() => Err(format!("give `{first}`")),
            _ => runner.call(tool.name, &arguments).await,
        }
    }

    fn repair(&mut self, task: &Task<'_>, reply: &Reply, why: &str) {
        if std::mem::replace(&mut self.repaired, true) {
            return self.end = Some(Err(invalid(why)));
        }
        let request = Prompt::default().say(task.model.models.prompts().phrase(Phrase::Repair));
        self.drafts.extend([echo(reply), Draft::new(Role::User, request.quote("the fault", why))]);
    }
}

fn instructions(task: &Task<'_>, tools: &[Tool], native: bool, answer_schema: &Value) -> Prompt {
    let prompts = task.model.models.prompts();
    let mut text = prompts.instructions(task.bundle).fold(Prompt::default(), Prompt::say);
    let is_brief = task.bundle.is_brief();
    if !tools.is_empty() && is_brief {
        text = text.say(prompts.phrase(Phrase::Research));
    }
    if !tools.is_empty() && !native {
        let lines = tools.iter().map(|tool| format!("\n{} ({})", tool.directive(), tool.about));
        text = text.say(prompts.phrase(Phrase::Directives).to_owned() + &lines.collect::<String>());
    }
    let format = if is_brief { Phrase::AnswerFormat } else { Phrase::LongAnswerFormat };
    text.say(format!("{}\n{}", prompts.phrase(format), schema::outline(answer_schema)))
}

/// The model's reply as the next request repeats it. Some servers refuse an empty message.
fn echo(reply: &Reply) -> Draft {
    let words = without_thinking(&reply.content).trim();
    let words = &words[..words.floor_char_boundary(MAX_ECHO_BYTES)];
    let words = Prompt::default().say(if words.is_empty() { "…" } else { words });
    // A truncated thinking block has no signature, and would be refused.
    let thoughts = if reply.is_truncated { Vec::new() } else { reply.thoughts.clone() };
    Draft { thoughts, ..Draft::new(Role::Assistant, words) }
}

fn without_thinking(content: &str) -> &str {
    let thinks = content.trim_start().starts_with("<think>");
    if thinks { content.split_once("</think>").map_or("", |(_, rest)| rest) } else { content }
}

/// The first JSON object, whatever prose or code fence is around it.
fn object(content: &str) -> Result<Value, String> {
    let words = without_thinking(content);
    let start = words.find('{').ok_or("it holds no JSON object")?;
    let first = serde_json::Deserializer::from_str(&words[start..]).into_iter().next();
    first.ok_or("it holds no JSON object")?.map_err(|error| format!("it is not JSON: {error}"))
}

fn directives(tools: &[Tool], content: &str, json: Option<&Value>) -> Vec<ToolCall> {
    let lines: Vec<&str> = match json {
        Some(json) => {
            json[RESEARCH].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
        }
        None => without_thinking(content).lines().collect(),
    };
    lines.into_iter().filter_map(|line| read_directive(tools, line)).collect()
}

fn valid<T: Answer>(json: Value) -> Result<Value, String> {
    T::deserialize(&json).map_err(|error| error.to_string())?.check()?;
    Ok(json)
}

fn invalid(why: &str) -> Error {
    let cause = format!("the model's answer was not usable, even after a repair: {why}");
    Error::new(Kind::Invalid, cause).sanitised(None)
}
