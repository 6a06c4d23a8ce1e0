blueprint:
  name: Ask the cameras
  description: >-
    Has the voice assistant put a question to eyewitness and say its answer, as in "ask the cameras if anyone is at the gate".
  domain: automation
  homeassistant:
    min_version: 2024.11.0
  input:
    sentences:
      name: Sentences
      description: What starts a question. Each must have {question} in it.
      default:
        - "ask [the|my] (camera|cameras) [if|whether] {question}"
        - "ask eyewitness [if|whether] {question}"
      selector:
        text:
          multiple: true
    last_answer:
      name: Last answer
      default: sensor.eyewitness_last_answer
      selector:
        entity:
          filter:
            integration: mqtt
            domain: sensor
    prefix:
      name: Topic prefix
      description: eyewitness's `mqtt.prefix`.
      default: eyewitness
      selector:
        text:

# One at a time, since they share the sensor.
mode: queued

variables:
  last_answer: !input last_answer
  prefix: !input prefix

triggers:
  - trigger: conversation
    command: !input sentences

actions:
  - variables:
      ticket: "voice-{{ context.id }}"
  - action: mqtt.publish
    data:
      topic: "{{ prefix }}/site/ask"
      payload: "{{ {'question': trigger.slots.question, 'id': ticket} | to_json }}"
  # An MQTT trigger would subscribe too late for an answer that takes milliseconds.
  - wait_template: "{{ state_attr(last_answer, 'id') == ticket }}"
    timeout: 8
  - set_conversation_response: "{{ state_attr(last_answer, 'text') if wait.completed else 'The cameras did not answer.' }}"
