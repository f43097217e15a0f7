"""`ask` in Pi: the extension's nested tool `retype_ask` calls the model, so that Pi's hooks apply."""

from pi_retype.tools.chat import Chat, ChatError, Completion, Question
from pi_retype.tools.pi import Ask
from pi_retype.tools.pi.answer import Answer


def chat_in_pi(request: Ask) -> Chat:
    async def chat(question: Question) -> Completion:
        images = [{"data": image.data, "mimeType": image.mime_type} for image in question.images]
        given = {"prompt": question.prompt, "model": question.model, "images": images}
        arguments = {name: value for name, value in given.items() if value}
        fields = await request("chat", {"args": {**arguments, "maxTokens": question.max_tokens}}, None)
        answer = Answer.from_json(fields)
        details, tokens = answer.details, answer.details.get("tokens", 0)
        if answer.is_error or details.get("failed"):
            raise ChatError(answer.text, is_busy=details.get("isBusy", False), tokens=tokens)
        return Completion(answer.text, tokens, details.get("isCut", False))

    return chat
