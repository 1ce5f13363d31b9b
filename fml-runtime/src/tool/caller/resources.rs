//! Reading resources, through the transformers that they set off.

use serde_json::Value;

use super::Caller;
use crate::model::Part;
use crate::resource::{Content, Resource, matches_path};
use crate::tool::ToolError;
use crate::tool::declaration::{Transformer, Trigger};

impl Caller<'_> {
    /// Checks that a resource can be read. A `computed` path must stay in the resources' folder.
    pub(crate) async fn check_resource(self, path: &str, computed: bool) -> Result<(), ToolError> {
        self.locate(path, computed).check().await
    }

    /// A resource, as a model is shown it.
    pub(crate) async fn resource(self, path: &str, computed: bool) -> Result<Part, ToolError> {
        self.present(path, self.locate(path, computed).load().await?).await
    }

    /// The same for one that has been read.
    pub(crate) async fn present(self, path: &str, content: Content) -> Result<Part, ToolError> {
        match content {
            Content::Media(part) if self.transformers_on(path).next().is_none() => Ok(part),
            content => Ok(Part::Text(match self.transform_resource(path, content).await? {
                Value::String(text) => text,
                value => value.to_string(),
            })),
        }
    }

    /// A resource's text, or what its transformers make of it.
    pub(crate) async fn read(self, path: &str, computed: bool) -> Result<Value, ToolError> {
        self.transform_resource(path, self.locate(path, computed).load().await?).await
    }

    /// The transformers that a resource sets off.
    pub(crate) fn transformers_on(self, path: &str) -> impl Iterator<Item = &'static Transformer> {
        self.tools.transformers.iter().filter(|it| fires_on_resource(it.trigger, path))
    }

    fn locate(self, path: &str, computed: bool) -> Resource {
        let settings = self.tools.toolbox.settings();
        Resource::new(&settings.resources, path, computed, &settings.env)
    }

    pub(crate) async fn transform_resource(
        self,
        path: &str,
        content: Content,
    ) -> Result<Value, ToolError> {
        let Content::Text(text) = content else {
            return Err(ToolError::configuration(format!("the resource `{path}` is not text"))
                .with_hint(
                    "a PDF or an image goes only to a model: remove its `->` or transformer",
                ));
        };
        let fires = |trigger| fires_on_resource(trigger, path);
        let result = self.transform(fires, Value::String(text)).await;
        result.map_err(|error| error.within(format_args!("the resource `{path}`")))
    }
}

fn fires_on_resource(trigger: Trigger, path: &str) -> bool {
    matches!(trigger, Trigger::Resource(subject) if matches_path(subject, path))
}
