"""Languages other than English. scripts.py explains the cases."""

import pytest

from ray_ser.redaction import LANGUAGES, can_mask, redact
from tests.redaction.scripts import lines, marked, segments_of

SCRIPTS = {
    "es": """
A: ¿Y su apellido? | <name:Ge, a, erre, ce, i, a.>
A: ¿Me puede dar su nombre completo? | Me llamo <name:María José García> y quiero cancelar mi cuenta. | A:
  Gracias, señora <name:García.> ¿Cuál es su dirección? | <address:Calle Mayor 12, tercero B, Madrid.>
A: ¿Cuál es su PIN? | <number:cuatro cinco tres dos> | A: ¿Y su fecha de nacimiento? | El <birth-date:tres de
  marzo de mil novecientos ochenta y cinco.> | A: ¿Su contraseña? | <password:Elefante morado.>
Me cobraron 1.234,56 € el 3 de mayo y llevo treinta y cinco minutos esperando. Un momento, es un problema.
  Hablé con <name:Carmen> ayer.
Mi correo es <email:maria punto garcia arroba gmail punto com.> Vivo en la <address:avenida de la Constitución
  45.>
A: ¿Su nombre, por favor? | Ya se lo dije, quiero hablar con un supervisor.
""",
    "fr": """
A: Quel est votre nom, s'il vous plaît ? | Je m'appelle <name:Jean-Luc Dubois.> | A: Merci monsieur
  <name:Dubois.> Pouvez-vous me donner l'adresse ? | <address:12 rue de la Paix, 75002 Paris.>
A: Votre numéro de téléphone ? | <number:Zéro six, douze, quatre-vingt-dix-sept, un, trente.> | A: Et le mot
  de passe ? | C'est <password:éléphant violet.> | A: Le nom de jeune fille de votre mère ? |
  <maiden-name:Martin.>
On m'a prélevé 1 250 € le 3 mars à 14h30, j'attends depuis vingt minutes. Je suis né le <birth-date:5 juin
  1970.> J'ai parlé à <name:Sophie> hier.
""",
    "de": """
A: Wie ist Ihr Name? | Mein Name ist <name:Hans Müller> und ich habe eine Frage zur Rechnung. | A: Danke, Herr
  <name:Müller.> Ihre Anschrift bitte. | <address:Hauptstraße 5, 10115 Berlin.>
A: Ihre Kartennummer bitte. | <number:vier eins eins eins zweiundzwanzig dreiunddreißig> | A: Und Ihr
  Geburtsdatum? | <birth-date:3. März 1985.> | A: Wie lautet Ihr Kennwort? | <password:Lila Elefant.>
Sie haben am 3. Mai 1.234,56 Euro abgebucht, um 14 Uhr. Nein, die Lieferung kam nicht. Ich habe mit
  <name:Sabine> gesprochen. Ich wohne in der <address:Berliner Straße 12.>
""",
    "pt": """
A: Qual é o seu nome completo? | Meu nome é <name:João da Silva.> | A: Obrigado, senhor <name:João.> E o
  endereço? | <address:Rua das Flores, 120, apartamento 3, São Paulo.>
A: Pode informar o CPF? | <number:um dois três meia sete oito> | A: E a senha? | <password:Elefante roxo.> |
  A: E a validade do cartão? | <expiry-date:Setembro de 2028.>
Cobraram R$ 1.234,56 no dia 3 de maio e já liguei três vezes. Falei com a <name:Mariana> ontem. Um momento.
""",
}


@pytest.mark.parametrize(
    ("language", "script"), [(code, script) for code in LANGUAGES[1:] for script in lines(SCRIPTS[code])]
)
def test_secrets_are_masked_and_sums_and_dates_stay(language, script):
    assert marked(script, language) == script


def test_another_language_loses_its_words():
    assert not can_mask("it")
    assert redact(segments_of("quattro cinque tre due"), "it")[0].words is None
